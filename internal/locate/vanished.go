package locate

import (
	"go/token"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
)

// A call that is inlined may leave nothing at all: the length that a getter
// returns is already in a register, or is never used. The binary then has no
// record of that copy, and its runs would be missing from the count. Only the
// source shows it, as a call for which its line has no code.

var errVanishes = &NoSiteError{
	"is in a function that has left no code at some of the places where it is inlined, so not all its runs could be seen",
}

// Bounds on the search for such a call.
const (
	maxCallerFiles = 300
	maxCallerDepth = 3
)

// leavesTrace reports whether a site's line cannot run without a call that no optimisation removes.
func (l *Locator) leavesTrace(s *Site) bool {
	f, err := l.function(s.Func)
	if err != nil || f.StretchOf(s.inst) == nil {
		return false
	}
	isOwnCall := func(inst int) bool {
		return f.Insts[inst].Flow == arch.Call && f.Helper(inst) == "" && lineIn(f.Body, s.Node, inst) != 0
	}
	next := f.StretchOf(s.inst).To
	for next.Kind == outline.Stores {
		next = next.Out[0].To
	}
	return next.Kind == outline.Calls && isOwnCall(next.Inst) || slices.ContainsFunc(slices.Collect(f.Dominators(s.inst)), isOwnCall)
}

// tooDearToInline reports whether a site's function makes two calls, which are more than the compiler's budget.
func (l *Locator) tooDearToInline(s *Site) bool {
	f, err := l.function(s.Func)
	if err != nil || gobin.IsClosure(gobin.BaseName(s.Func.Name)) || l.bin.WasInlined(s.Func) {
		return false
	}
	calls := 0
	for inst := range f.Callees {
		if f.Node[inst] < 0 && f.Helper(inst) == "" {
			calls++
		}
	}
	return calls >= 2
}

// vanishes reports whether some call of a function has left no code.
func (l *Locator) vanishes(file *steps.File, fn *steps.Function, depth int) bool {
	if !fn.Inlinable || depth == maxCallerDepth {
		return false
	}
	if known, ok := l.vanished[fn]; ok {
		return known
	}
	found := false
	for _, name := range l.callerFiles(file.Name, fn) {
		caller, err := l.sources.Mentioning(name, fn.Name)
		if err != nil || caller == nil {
			continue
		}
		found = found || slices.ContainsFunc(caller.CallsOf(fn), func(c steps.CallLine) bool {
			return l.lacksCode(caller, c, fn) || c.In != fn && l.vanishes(caller, c.In, depth+1)
		})
	}
	if found || depth == 0 { // a deeper search is cut short
		l.vanished[fn] = found
	}
	return found
}

// callerFiles returns those that may call a function: its package's, and if it
// is exported, the main package's and those of any that inlines from its file.
func (l *Locator) callerFiles(file string, fn *steps.Function) (files []string) {
	if fn.Literal {
		return []string{file}
	}
	dirs := []string{path.Dir(file)}
	if token.IsExported(fn.Name) {
		users, _ := l.bin.FuncsOnLines(file, 0, math.MaxInt32) // none with an error
		for _, user := range append(l.bin.FuncsNamed("main.main"), users...) {
			if dir := path.Dir(user.File); !slices.Contains(dirs, dir) && user.Unsafe() == "" {
				dirs = append(dirs, dir)
			}
		}
	}
	for _, dir := range dirs {
		files = append(files, l.bin.FilesIn(dir)...)
	}
	return files[:min(len(files), maxCallerFiles)]
}

// lacksCode reports whether some copy of a line has fewer calls that may be a function's than its source has.
func (l *Locator) lacksCode(file *steps.File, calls steps.CallLine, fn *steps.Function) bool {
	isNamed := func(symbol string) bool {
		return steps.LastName(symbol) == fn.Name || fn.Literal && gobin.IsClosure(gobin.BaseName(symbol))
	}
	hosts, _ := l.bin.FuncsOnLines(file.Name, calls.In.Line, calls.In.EndLine) // none with an error
	for _, host := range hosts {
		y, err := l.bin.Body(host)
		if err != nil || host.Unsafe() != "" {
			continue
		}
		traces, inBodies := tracesOn(y, calls, isNamed), 0
		for node, n := range traces {
			if steps.IsRangeBody(y.FunctionOf(node).Name) {
				inBodies += n
			}
		}
		for _, node := range copiesIn(y) {
			own := y.FunctionOf(node)
			if own.File == file.Name && own.Line == calls.In.Line && !steps.IsRangeBody(own.Name) && traces[node]+inBodies < calls.Count {
				return true
			}
		}
	}
	return false
}

// tracesOn counts, for each copy, the calls on a line that may be of a name.
// One through a pointer may, unless another call of the line has nothing else to be.
func tracesOn(y *gobin.Body, calls steps.CallLine, isNamed func(string) bool) map[int32]int {
	named, others, indirect := map[int32]int{}, map[int32]int{}, map[int32]int{}
	note := func(inst int, symbol string) {
		switch node := y.Node[inst]; {
		case int(y.Line[inst]) != calls.Line || strings.HasPrefix(symbol, "runtime."):
		case symbol == "":
			indirect[node]++
		case isNamed(symbol):
			named[node]++
		default:
			others[node]++
		}
	}
	for _, call := range y.Inlined {
		note(call.At, call.Name)
	}
	for i := range y.Insts {
		if callee := y.Callees[i]; callee != nil {
			note(i, callee.Name)
		} else if y.Insts[i].Flow == arch.Call {
			note(i, "")
		}
	}
	for node, n := range indirect {
		named[node] += max(n-max(calls.Others-others[node], 0), 0)
	}
	return named
}

// vanishesInWrapper reports whether a method has left no code in the wrapper through which an interface calls it on a pointer.
func (l *Locator) vanishesInWrapper(symbol string) bool {
	base := gobin.BaseName(symbol)
	method := strings.LastIndexByte(base, '.')
	receiver := strings.LastIndexByte(base[:max(method, 0)], '.') + 1
	if receiver == 0 {
		return false
	}
	ofPointer := base[:receiver] + "(*" + base[receiver:method] + ")" + base[method:]
	return slices.ContainsFunc(l.bin.FuncsNamed(ofPointer), func(wrapper *gobin.Func) bool {
		y, err := l.bin.Body(wrapper)
		if err != nil || !wrapper.Wrapper || len(y.Inlined) > 0 {
			return false
		}
		return !slices.ContainsFunc(y.Insts, func(in arch.Inst) bool {
			callee := l.bin.FuncAt(in.Target)
			return callee != nil && callee.Entry != wrapper.Entry && steps.LastName(callee.Name) == steps.LastName(base)
		})
	})
}

// mayMissRuns reports whether a line's function has copies without code. Without source, any that has been inlined may.
func (l *Locator) mayMissRuns(sites []*Site, file *steps.File, fn *steps.Function) bool {
	// A copy that was inlined may have lost a test to a constant argument, so that a call only seems certain.
	isSafe := func(s *Site) bool { return s.Node < 0 && (l.leavesTrace(s) || l.tooDearToInline(s)) }
	mayLeaveNone := func(s *Site) bool { return !l.leavesTrace(s) }
	if len(sites) == 0 || slices.ContainsFunc(sites, isSafe) || file == nil && !slices.ContainsFunc(sites, mayLeaveNone) {
		return false
	}
	if l.vanishesInWrapper(sites[0].Function) {
		return true
	}
	if file != nil {
		return l.vanishes(file, fn, 0)
	}
	return slices.ContainsFunc(sites, func(s *Site) bool { return s.Node >= 0 || l.bin.WasInlined(s.Func) })
}
