// Package reach chooses the functions that a recording follows.
//
// A followed function gets traps of its own, which every caller in the process
// pays for. So only the user's own code is followed, and only where its steps are
// wanted or where no call that could be trapped leads to it, as with a closure that
// the runtime calls. Any other callee is seen from the instruction that calls it.
package reach

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
)

// MaxFunctions bounds those that are followed, so that a set of them fits a word. The nearest are chosen.
const MaxFunctions = 64

// Options say how far to go.
type Options struct {
	Depth int // of callees
	// CanFollow reports whether a function can have sites at its entry and its returns.
	CanFollow func(*gobin.Func) bool
	// Methods returns the names of the methods that a line calls, and whether that is known.
	Methods func(file string, line int) ([]string, bool)
}

// Function is one that is followed.
type Function struct {
	*gobin.Body
	Number int
	// Level is the least number of calls by which it is below the recorded one. Wrappers do not count.
	Level int
	// LoopBody marks the body of a range-over-func loop in the recorded function. Its level is 0.
	LoopBody bool
	// Owners is the set of functions, by number, that make a func value of it and so may defer it.
	Owners uint64
	Calls  []Call // none if they would be too deep

	near *[]*gobin.Type // see typesNear
}

// Call is an instruction that calls a function of the program.
type Call struct {
	Inst   int
	Callee *gobin.Func // nil for an indirect call
	// Candidates are the functions that an indirect call is likely to reach.
	Candidates []*gobin.Func
}

type finder struct {
	Options
	bin      *gobin.Binary
	roots    []*gobin.Func
	found    []*Function
	byFunc   map[*gobin.Func]*Function
	pending  []*Function
	modules  modules
	itabs    []gobin.Itab
	siblings map[string]map[string][]*gobin.Func // by package
}

// Set is the functions that a recording follows.
type Set struct {
	Functions []*Function // by number, starting with the copies of the recorded one
	modules   modules
}

// Follows reports whether a function is in the set.
func (s *Set) Follows(fn *gobin.Func) bool {
	return slices.ContainsFunc(s.Functions, func(f *Function) bool { return f.Func == fn })
}

// Own reports whether a package is the user's own code.
func (s *Set) Own(pkg string) bool { return s.modules.own(pkg) }

// Find returns the functions to follow from roots, which are the copies of the recorded one.
func Find(bin *gobin.Binary, roots []*gobin.Func, o Options) *Set {
	f := &finder{Options: o, bin: bin, roots: roots, byFunc: map[*gobin.Func]*Function{}, modules: modulesOf(bin, roots[0])}
	f.siblings = map[string]map[string][]*gobin.Func{}
	for _, root := range roots {
		f.follow(root, 0)
	}
	for len(f.pending) > 0 {
		slices.SortStableFunc(f.pending, func(a, b *Function) int { return a.Level - b.Level })
		next := f.pending[0]
		f.pending = f.pending[1:]
		f.scan(next)
	}
	return &Set{f.found, f.modules}
}

// IsLoopBody reports whether a symbol is that of the body of a range-over-func loop in a function.
func IsLoopBody(symbol, of string) bool {
	return strings.HasPrefix(gobin.BaseName(symbol), gobin.BaseName(of)+"-range")
}

func (f *finder) follow(fn *gobin.Func, level int) *Function {
	known := f.byFunc[fn]
	if known != nil && known.Level <= level {
		return known
	}
	if known == nil {
		if len(f.found) == MaxFunctions || !f.CanFollow(fn) {
			return nil
		}
		body, err := f.bin.Body(fn)
		if err != nil {
			return nil
		}
		known = &Function{Body: body, Number: len(f.found), LoopBody: IsLoopBody(fn.Name, f.roots[0].Name)}
		f.found, f.byFunc[fn] = append(f.found, known), known
	}
	known.Level = level
	f.pending = append(f.pending, known)
	return known
}

// below returns the level of a function that is called from a level.
func below(level int, fn *gobin.Func) int {
	if fn.Wrapper {
		return level
	}
	return level + 1
}

func (f *finder) scan(fn *Function) {
	fn.Calls = nil
	for i := range fn.Insts[:fn.Tail] {
		in := &fn.Insts[i]
		if value := f.funcValue(in.Address); value != nil {
			f.scanValue(fn, value)
		}
		if in.Flow != arch.Call || fn.Level >= f.Depth {
			continue
		}
		call := Call{Inst: i, Callee: fn.Callees[i]}
		callees := []*gobin.Func{call.Callee}
		if in.Target == 0 {
			callees = f.candidates(fn, i)
			if call.Candidates = callees; f.callsValue(fn, i) {
				call.Candidates = append(slices.Clip(callees), f.likelyValues(fn)...)
			}
		} else if !isShown(call.Callee) {
			continue
		}
		fn.Calls = append(fn.Calls, call)
		for _, callee := range callees {
			if level := below(f.levelAt(fn, i), callee); level < f.Depth && f.modules.own(callee.Package()) {
				f.follow(callee, level)
			}
		}
	}
}

func (f *finder) scanValue(fn *Function, value *gobin.Func) {
	level := below(fn.Level, value)
	if IsLoopBody(value.Name, f.roots[0].Name) {
		level = 0
	} else if fn.Level >= f.Depth || !f.modules.own(value.Package()) {
		return
	}
	if followed := f.follow(value, level); followed != nil {
		followed.Owners |= 1 << fn.Number
	}
}

// levelAt returns the level of the function that an instruction is from, which may be an inlined one.
func (f *finder) levelAt(fn *Function, inst int) int {
	inlined := 0
	for i := range fn.Frames(inst) {
		if fn.Node[i] < 0 {
			break
		}
		call := fn.FunctionOf(fn.Node[i])
		if IsLoopBody(call.Name, f.roots[0].Name) {
			return inlined
		}
		if !call.Wrapper {
			inlined++
		}
	}
	return fn.Level + inlined
}

// funcValue returns the function whose code or whose func value is at an address, or nil.
func (f *finder) funcValue(addr uint64) *gobin.Func {
	if addr == 0 {
		return nil
	}
	if f.bin.FuncAt(addr) == nil {
		addr = f.bin.PointerAt(addr)
	}
	if fn := f.bin.FuncAt(addr); fn != nil && fn.Entry == addr {
		return fn
	}
	return nil
}

// isShown reports whether the source can be calling a function, and its arguments are where
// Go's register ABI has them. The compiler's own calls of the runtime are left out.
func isShown(fn *gobin.Func) bool {
	if fn == nil {
		return false
	}
	if fn.Unsafe() == "" {
		return true
	}
	// Such as runtime.GC and time.Sleep, which the runtime defines.
	name := strings.TrimPrefix(fn.Name, fn.Package()+".")
	exported := name != "" && 'A' <= name[0] && name[0] <= 'Z'
	return exported && strings.HasSuffix(fn.File, ".go") && !strings.Contains(fn.Package(), "internal/")
}
