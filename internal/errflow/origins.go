package errflow

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/term"
)

// Origin is a place at which the user's code comes to have an error.
type Origin struct {
	Kind   Kind
	Frames []gobin.Frame // from the user's own function outwards
	// Start is where the statement's variables are still to be had. It may be before the error exists.
	Start uint64
	// Ends are where it does. After each Start, the first end that has an error has this one.
	Ends []End
	// Speculative says that it may run when nothing has failed.
	Speculative bool

	// A Received error is no birth if the user's code has had it before: during one
	// of the Calls, given by their return addresses, or at one of the origins After.
	Calls []uint64
	After []int // in the function's list
	// Joins says that the call may wait for other goroutines, and hand on what was born there.
	Joins bool
	// Backs, if set, are the user's own functions whose results are all that it
	// tests. It matters only if one of them may hand on an error that it has not seen.
	Backs []*gobin.Func
}

// Kind is how an error comes to an Origin.
type Kind uint8

// A Wrapped error, or one that is taken from memory and returned, is no birth. It is noted,
// so that it is not taken for one where it is Received.
const (
	Made Kind = iota
	Received
	Wrapped
)

// End is an instruction before which an error can be read.
type End struct {
	PC         uint64
	Itab, Data Word
	// Expected, if it is not Lost, is the only data for which the origin counts.
	Expected Word
}

// Flow is what one function does with errors.
type Flow struct {
	Origins []Origin
	// Sites are the instructions at the origins' starts and ends, in order. They spare decoding a whole module again.
	Sites []arch.Inst
	// Leaks says that it returns a library's result untested. Forwards are the user's functions whose results it so returns.
	Leaks    bool
	Forwards []*gobin.Func
}

// Analyser finds origins in one build. It is safe for concurrent use.
type Analyser struct {
	bin       *gobin.Binary
	errorType *gobin.Type
	own       func(symbol string) bool
	sentinels map[uint64]bool // the addresses of the package variables that are errors
	callees   sync.Map        // a callee by its *gobin.Func
	typed     sync.Map        // the package variables of a type, by its itab as an error
	plainItab func() uint64   // the address of that of errors.New's type, or 0
}

// New returns an analyser for which own tells the user's functions from libraries'.
func New(bin *gobin.Binary, errorType *gobin.Type, own func(symbol string) bool) *Analyser {
	a := &Analyser{bin: bin, errorType: errorType, own: own, sentinels: bin.GlobalsOf(errorType)}
	a.plainItab = sync.OnceValue(a.findPlainItab)
	return a
}

func (a *Analyser) findPlainItab() uint64 {
	plain, err := a.bin.LookupType("*errors.errorString")
	if err != nil {
		return 0
	}
	for _, t := range a.bin.Itabs() {
		if a.bin.IsItab(t.Address, a.errorType, plain) {
			return t.Address
		}
	}
	return 0
}

// isItab reports whether an address is that of the method table of some type as an error.
func (a *Analyser) isItab(addr uint64) bool {
	return addr%wordBytes == 0 && a.pointerAt(addr) == a.errorType.Runtime
}

// isTypedSentinel reports whether a package variable has the type that an error's itab is for.
func (a *Analyser) isTypedSentinel(itab, variable uint64) bool {
	if !a.isItab(itab) {
		return false
	}
	variables, known := a.typed.Load(itab)
	if !known {
		variables = map[uint64]bool{}
		if t, err := a.bin.TypeAt(a.pointerAt(itab + wordBytes)); err == nil && t.Kind == reflect.Pointer {
			variables = a.bin.GlobalsOf(t)
		}
		a.typed.Store(itab, variables)
	}
	return variables.(map[uint64]bool)[variable]
}

// pointerAt returns what the executable has at an address, or 0.
func (a *Analyser) pointerAt(addr uint64) uint64 {
	word, err := a.bin.Read(addr, wordBytes)
	if err != nil {
		return 0
	}
	return binary.LittleEndian.Uint64(word)
}

// finder finds the origins of one function.
type finder struct {
	*function
	*Analyser
	Flow
	result   *gobin.Param
	returned map[term.ID]bool  // the itabs that some RET may return
	passed   map[term.ID]bool  // and those that are the argument of some call
	getters  []source          // the inlined calls that return an error from a field
	sinks    []sink            // of the errors that it makes, in the order of its blocks
	made     map[term.ID][]int // the origins that make or wrap an error, by its itab

	declarations []gobin.Declaration // of errors; nil until they are wanted
	constructed  map[int]int         // origins, by the call of the inlined constructor that makes them
	fields       map[term.ID]bool    // the addresses of the data of the errors that getters return
	untested     map[End]int         // origins just after a call
	wrapping     map[int]bool        // whether a call's statement is given an error
}

var pools = sync.Pool{New: func() any { return term.NewPool() }}

// Origins finds those of a function, with all that is inlined in it.
func (a *Analyser) Origins(fn *gobin.Func) (Flow, error) {
	body, err := a.bin.Body(fn)
	if err != nil || !a.mayHaveErrors(body) || a.callee(fn).formats {
		return Flow{}, err
	}
	pool := pools.Get().(*term.Pool)
	defer pools.Put(pool)
	pool.Reset()
	analysed, err := analyse(a.bin, body, pool)
	if err != nil {
		return Flow{}, err
	}
	analysed.isTypedSentinel = a.isTypedSentinel
	f := &finder{
		function: analysed, Analyser: a, result: a.callee(fn).result, made: map[term.ID][]int{},
		returned: map[term.ID]bool{}, passed: map[term.ID]bool{}, fields: map[term.ID]bool{},
		constructed: map[int]int{}, untested: map[End]int{}, wrapping: map[int]bool{},
	}
	for _, param := range a.callee(fn).params {
		f.data[f.wordOf(f.Entry(), param, 0, 0)] = f.wordOf(f.Entry(), param, 1, 0)
	}
	for _, s := range f.returnSinks() {
		for _, leaf := range f.leaves(s.itab) {
			f.returned[leaf] = true
		}
	}
	for i := range f.Insts {
		for _, s := range f.arguments(i) {
			for _, leaf := range f.leaves(s.itab) {
				f.passed[leaf] = true
			}
		}
	}
	sources, constructors := f.sources()
	f.getters = f.getterSources()
	sources = append(sources, f.getters...)
	f.findMade(constructors)
	f.keepApart()
	f.findReceived(sources)
	f.findHandedOn()
	f.Sites = instsAt(body, f.Flow.Origins)
	return f.Flow, nil
}

func instsAt(body *gobin.Body, origins []Origin) (insts []arch.Inst) {
	wanted := map[uint64]bool{}
	for _, o := range origins {
		wanted[o.Start] = true
		for _, end := range o.Ends {
			wanted[end.PC] = true
		}
	}
	for _, in := range body.Insts {
		if wanted[in.PC] {
			insts = append(insts, in)
		}
	}
	return insts
}

// mayHaveErrors spares most functions the analysis.
func (a *Analyser) mayHaveErrors(body *gobin.Body) bool {
	if a.callee(body.Func).result != nil {
		return true
	}
	for i := range body.Insts {
		in, fn := &body.Insts[i], body.Callees[i]
		switch {
		case in.Flow == arch.Call && fn == nil, fn != nil && (a.callee(fn).result != nil || a.callee(fn).takesOver):
			return true
		case fn != nil && strings.HasPrefix(fn.Name, "runtime.chansend"), in.Address != 0 && a.isItab(in.Address):
			return true
		}
	}
	// A closure may store a sentinel in a variable that it has captured, and an inlined function may return one.
	return gobin.IsClosure(body.Func.Name) || slices.ContainsFunc(body.Node, func(node int32) bool {
		if node < 0 {
			return false
		}
		name := body.Inlined[node].Name
		return a.own(name) || name == "errors.New" || isGetterName(name)
	})
}

// addConstructed adds the origin of what a library's function makes, or returns when it is given an error.
func (f *finder) addConstructed(s source) {
	next, block, itab, data := s.inst+1, f.Graph.BlockOf[s.inst], s.itab, s.data
	for f.Insts[next].Class == arch.Nop && f.Insts[next].Refused && next+1 < f.Tail { // padding, which may be all the rest of its block
		next++
	}
	// Other paths may meet this one right after the call, as those of an inlined function do. They then pass its end too.
	meets := len(f.preds(f.Graph.BlockOf[next])) > 1 && f.Graph.BlockOf[next] != block
	if meets {
		met, result, shift := f.Before(next), f.callee(f.Callees[s.inst]).result, f.calleeCFA(s.inst)
		itab, data = f.wordOf(met, result, 0, shift), f.wordOf(met, result, 1, shift)
	}
	f.addMade(s.inst, f.end(next, itab, data, true), s.itab, s.inst)
	for _, i := range f.made[s.itab] {
		o := &f.Flow.Origins[i]
		o.Speculative = o.Speculative || meets
		if o.Kind == Made && !f.callee(f.Callees[s.inst]).constructs { // it may return nil, so there is no hit until it has
			o.Start, o.Speculative = o.Ends[0].PC, o.Speculative || !f.failingAt(block, func(term.ID) bool { return true })
		}
	}
}

// position returns an instruction that stands for another in the user's own code: itself, or the call of what is inlined there.
func (f *finder) position(inst int) int {
	for at := range f.Frames(inst) {
		if inst = at; f.own(f.FunctionOf(f.Node[at]).Name) {
			break
		}
	}
	return inst
}

// decider returns the instruction whose position an error that is made at another should have.
//
// What an inlined function returns is put together under the line of its call. The branch that
// chose that return is then the last instruction that shows which function it was.
func (f *finder) decider(inst int) int {
	own, block := f.position(inst), f.Graph.BlockOf[inst]
	for above := f.Graph.Blocks[block].Dominator; above >= 0; above = f.Graph.Blocks[above].Dominator {
		if f.leadsOnlyTo(above, block) {
			continue
		}
		branch := f.position(f.Graph.Blocks[above].End - 1)
		if f.Node[branch] != f.Node[own] && f.lineIn(branch, f.Node[own]) == f.Line[own] {
			return branch
		}
		break
	}
	return inst
}

// add adds an origin that is reported at an instruction's position, and returns its index.
// It returns -1 for one in code that the compiler wrote.
func (f *finder) add(o Origin, at int) int {
	at = f.position(at)
	if f.FunctionOf(f.Node[at]).Wrapper {
		return -1
	}
	o.Frames = f.Binary.Frames(f.Insts[at].PC)
	f.Flow.Origins = append(f.Flow.Origins, o)
	return len(f.Flow.Origins) - 1
}

// end describes an error before an instruction, or before a later one of its block that is cheaper to trap.
func (f *finder) end(inst int, itab, data term.ID, cheap bool) End {
	at := func(i int) End {
		return End{PC: f.Insts[i].PC, Itab: f.word(i, itab, false), Data: f.word(i, data, true)}
	}
	inst = f.trappable(inst)
	first := at(inst)
	for i := inst; cheap && i < f.Graph.Blocks[f.Graph.BlockOf[inst]].End; i++ {
		if !f.Insts[i].Emulated {
			continue
		}
		if later := at(i); later.Itab.Kind != Lost && (later.Data.Kind != Lost || first.Data.Kind == Lost) {
			return later
		}
		break
	}
	return first
}

// isCall reports whether an instruction is a call that runs, and is not one of the compiler's helpers.
func (f *function) isCall(inst int) bool {
	return f.Effects[inst].Call == machine.Ordinary && f.Runs(f.Graph.BlockOf[inst]) && inst < f.Tail && inst+1 < len(f.Insts)
}
