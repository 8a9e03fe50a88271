package locate

import (
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/steps"
)

// ReturnLine returns the line of the return statement that leads to a RET, by
// the binary alone, or 0. When the compiler turns an if into a conditional move,
// it merges the block after it into the one before, and the epilogue may take the if's position.
func ReturnLine(bin *gobin.Binary, y *gobin.Body, ret int) int {
	if y.Node[ret] >= 0 {
		return 0
	}
	line, latest, selects := int(y.Line[ret]), 0, false
	for i := ret - 1; i >= y.Graph.Blocks[y.Graph.BlockOf[ret]].Start; i-- {
		if runsDefers(y, i) && bin.GoMinor >= deferreturnAtBrace {
			return lineBeforeDefers(bin, y, i, line)
		}
		latest, selects = max(latest, lineIn(y, -1, i)), selects || y.Insts[i].Selects
	}
	// A return in the body of a loop over a function is made after the loop, under the loop's line.
	for _, call := range y.Inlined {
		if steps.IsRangeBody(call.Name) && call.Line == line {
			return 0
		}
	}
	if selects && latest != line || opensRangeBody(bin, y.Func, line) {
		return 0
	}
	return line
}

func opensRangeBody(bin *gobin.Binary, fn *gobin.Func, line int) bool {
	for n := 1; ; n++ {
		bodies := bin.FuncsNamed(fmt.Sprint(fn.Name, "-range", n))
		if len(bodies) == 0 || bodies[0].Line == line {
			return len(bodies) > 0
		}
	}
}

// ReturnLine is the function of that name, which asks the source where the binary does not tell.
func (l *Locator) ReturnLine(y *gobin.Body, ret int) int {
	if line := ReturnLine(l.bin, y, ret); line != 0 || y.Func.Wrapper {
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
func lineBeforeDefers(bin *gobin.Binary, y *gobin.Body, call, brace int) int {
	ways := waysInto(y, call)
	if len(ways) == 0 {
		return brace
	}
	first := 0
	for !runsDefers(y, first) {
		first++
	}
	sig, err := bin.Signature(y.Func)
	if call == first || err != nil || !bin.HasDWARF() || len(sig.Results) == 0 || sig.Results[0].Name != "" || !slices.Equal(ways, []way{{inst: call - 1}}) {
		return 0
	}
	if y.Node[call-1] < 0 && y.Insts[call-1].Slot.Access == arch.Stores {
		return int(y.Line[call-1])
	}
	return 0
}
