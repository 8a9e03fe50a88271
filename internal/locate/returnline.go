package locate

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/steps"
)

// ReturnLine returns the line of the return statement that leads to a RET, by
// the binary alone, or 0. When the compiler turns an if into a conditional move,
// it merges the block after it into the one before, and the epilogue may take the if's position.
func ReturnLine(bin *gobin.Binary, y *gobin.Body, ret int) int {
	if y.Node[ret] >= 0 || followsRecovery(y, ret) {
		return 0
	}
	line, latest, selects := int(y.Line[ret]), 0, false
	last := 0 // the line of the last instruction before the epilogue
	for i := ret - 1; i >= y.Graph.Blocks[y.Graph.BlockOf[ret]].Start; i-- {
		if runsDefers(y, i) && bin.GoMinor >= deferreturnAtBrace {
			return lineBeforeDefers(bin, y, i)
		}
		latest, selects = max(latest, lineIn(y, -1, i)), selects || y.Insts[i].Selects
		if last == 0 && (y.Insts[i].Class == arch.Move || lineIn(y, -1, i) != line) {
			last = lineIn(y, -1, i)
		}
	}
	if endsLongReturn(y, ret) || addsTruth(y, ret) || latest > line && (selects || last != line) || hasRangeBody(bin, y) {
		return 0
	}
	return line
}

// followsRecovery reports whether a RET may be one that only a recovered panic comes
// to. Nothing jumps there, or in older compilers, the code of a defer statement does.
func followsRecovery(y *gobin.Body, ret int) bool {
	for inst, callee := range y.Callees {
		if strings.HasPrefix(callee.Name, "runtime.deferproc") && y.Line[inst] == y.Line[ret] {
			return true
		}
	}
	return !y.Graph.Reachable(y.Graph.BlockOf[ret])
}

// addsTruth reports whether a RET's line computes with a truth value, as the code for "if c { n++ }" may.
func addsTruth(y *gobin.Body, ret int) bool {
	computes := false
	for i := ret - 1; i >= y.Graph.Blocks[y.Graph.BlockOf[ret]].Start; i-- {
		if computes && y.Insts[i].Selects && y.Line[i] == y.Line[ret] {
			return true
		}
		computes = computes || y.Insts[i].Class == arch.Other && !y.Insts[i].Selects && y.SP[i] == y.SP[i+1]
	}
	return false
}

// endsLongReturn reports whether a RET may have the last line of a return statement
// that has several. Its results are then put in place under its first, after the code for those between.
func endsLongReturn(y *gobin.Body, ret int) bool {
	last := ret
	for last > 0 && y.Line[last] == y.Line[ret] && y.Node[last] < 0 {
		last--
	}
	first, line := lineIn(y, -1, last), int(y.Line[ret])
	if y.Insts[last].Class != arch.Move || y.Graph.BlockOf[last] != y.Graph.BlockOf[ret] {
		return false
	}
	for i := last - 1; i >= y.Graph.Blocks[y.Graph.BlockOf[ret]].Start; i-- {
		if between := lineIn(y, -1, i); first < between && between < line {
			return true
		}
	}
	return false
}

// hasRangeBody reports whether a function has a loop over a function. A return in its body is made after the loop, under another line.
func hasRangeBody(bin *gobin.Binary, y *gobin.Body) bool {
	for _, call := range y.Inlined {
		if steps.IsRangeBody(call.Name) {
			return true
		}
	}
	for i, in := range y.Insts {
		// An iterator that has become only the mark of a call may have had such a body.
		if node := y.Node[i]; node >= 0 && in.Class == arch.Nop && gobin.IsClosure(gobin.BaseName(y.Inlined[node].Name)) &&
			(i == 0 || y.Node[i-1] != node) && (i+1 == len(y.Insts) || y.Node[i+1] < 0) {
			return true
		}
	}
	for _, callee := range y.Callees {
		if callee.Name == "runtime.panicrangestate" { // the body itself may have left no code
			return true
		}
	}
	return len(bin.FuncsNamed(y.Func.Name+"-range1")) > 0
}

// ReturnLine is the function of that name, which checks the line against the source, and asks that where the binary does not tell.
func (l *Locator) ReturnLine(y *gobin.Body, ret int) int {
	line := ReturnLine(l.bin, y, ret)
	if y.Func.Wrapper {
		return line
	}
	if file, err := l.sources.File(y.Func.File); err != nil || file.Returns(line) {
		return line
	}
	f, err := l.function(y.Func)
	if err != nil || f.program == nil || f.StretchOf(ret) == nil || !f.Regular(ret) {
		return 0
	}
	return f.matched.ReturnLines[f.StretchOf(ret).To]
}

func runsDefers(y *gobin.Body, inst int) bool {
	return y.Callees[inst] != nil && y.Callees[inst].Name == "runtime.deferreturn"
}

// From this Go on, a return that calls deferreturn has the closing brace's position.
const deferreturnAtBrace = 25

// lineBeforeDefers is ReturnLine for a return that calls deferreturn at an
// instruction. Only a return statement can store results that have no names.
// A recovered panic resumes at the first such call, which may be a return's.
func lineBeforeDefers(bin *gobin.Binary, y *gobin.Body, call int) int {
	ways, first := waysInto(y, call), 0
	for !runsDefers(y, first) {
		first++
	}
	sig, err := bin.Signature(y.Func)
	unnamed := err == nil && bin.HasDWARF() && len(sig.Results) > 0 && sig.Results[0].Name == ""
	if call == first || !unnamed || !slices.Equal(ways, []way{{inst: call - 1}}) {
		return 0
	}
	if y.Node[call-1] < 0 && y.Insts[call-1].Slot.Access == arch.Stores {
		return int(y.Line[call-1])
	}
	return 0
}
