package errflow

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// An error is made by a constructor such as fmt.Errorf, by converting a value, or by
// naming a sentinel. Code also names a sentinel only to compare with it, and may
// allocate an error that it never uses. So those two are found from their sinks:
// the returns, stores and calls by which an error goes somewhere.

func (f *finder) findMade(constructors []source) {
	var all []sink
	seen := map[term.ID]bool{}
	roots := slices.Concat(f.constructorSinks(constructors), f.returnSinks(), f.testSinks(), f.storeSinks(), f.argumentSinks())
	for _, freshOnly := range []bool{false, true} { // each Phi is traced once, so those that ask for more go first
		for _, s := range roots {
			if s.freshOnly == freshOnly {
				all = append(all, f.trace(s, s, seen)...)
			}
		}
	}
	all = append(all, f.boxedSinks(all)...)
	slices.SortStableFunc(all, func(a, b sink) int {
		if x, y := f.Graph.BlockOf[a.inst], f.Graph.BlockOf[b.inst]; x != y {
			return f.Graph.Rank(x) - f.Graph.Rank(y)
		}
		return a.inst - b.inst
	})
	f.sinks = all
	for _, s := range constructors {
		f.addConstructed(s)
	}
	for i, s := range all {
		repeats := slices.ContainsFunc(all[:i], func(e sink) bool {
			same := e.itab == s.itab && e.data == s.data || f.isSentinel(s.itab) && f.fixedWord(e.itab) == f.fixedWord(s.itab)
			return same && (e.inst == s.inst || f.Dominates(e.inst, s.inst))
		})
		if !repeats && !f.isPart(s, all) {
			f.addSink(s)
		}
	}
	f.findSent()
}

// findSent adds the sentinels that are sent on a channel. The runtime is given the variable's address, so no code has its words.
func (f *finder) findSent() {
	for i := range f.Insts {
		callee := f.Callees[i]
		if callee == nil || callee.Name != "runtime.chansend1" && callee.Name != "runtime.selectnbsend" || !f.isCall(i) {
			continue
		}
		if sent := f.fixedWord(f.Before(i)[f.Binary.CPU.IntArgs[1]]); sent.Kind == Address && f.sentinels[sent.Value] {
			end := End{PC: f.Insts[i].PC, Itab: Word{Kind: Global, Value: sent.Value}, Data: Word{Kind: Global, Value: sent.Value + wordBytes}}
			f.add(Origin{Kind: Made, Start: end.PC, Ends: []End{end}}, i)
		}
	}
}

// trace goes back from a sink, through Phis, to the ways on which an error was made. root is where it began.
func (f *finder) trace(s, root sink, seen map[term.ID]bool) (made []sink) {
	if t := f.Pool.At(s.itab); t.Op == term.Select {
		if d := f.Pool.At(s.data); d.Op == term.Select && d.Args[0] == t.Args[0] {
			f.addDefault(root, sink{itab: t.Args[1], data: d.Args[1]})
			f.addDefault(root, sink{itab: t.Args[2], data: d.Args[2]})
		}
		return nil
	}
	block, isPhi := f.phiBlock(s.itab)
	if !isPhi {
		kind := f.fixedWord(s.itab).Kind
		if kind == Address && f.isError(s.itab) && (!s.freshOnly || f.isFresh(s.data)) || kind == Global && !s.freshOnly {
			return []sink{s}
		}
		return nil
	}
	if seen[s.itab] {
		return nil
	}
	seen[s.itab] = true
	if f.Runs(block) && !f.belong(s.itab, s.data, map[[2]term.ID]bool{}) { // a write barrier may have hidden it from a store
		if data := f.dataAt(f.Graph.Blocks[block].Start, s.itab); data != term.Unknown {
			s.data = data
		}
	}
	// A sentinel that is there to be compared is never nil on some other way.
	freshOnly := s.freshOnly && !slices.Contains(f.leaves(s.itab), f.Pool.Const(0))
	for _, pred := range f.preds(block) {
		from := sink{f.Graph.Blocks[pred].End - 1, f.Input(s.itab, block, pred), f.input(s.data, block, pred), freshOnly}
		isDefault := len(f.Graph.Blocks[pred].Succs) > 1 || f.Graph.Dominates(pred, block)
		if isDefault && !f.isFresh(from.data) && f.fixedWord(from.itab).Kind != Lost {
			f.addDefault(root, from)
		} else {
			made = append(made, f.trace(from, root, seen)...)
		}
	}
	return made
}

// addDefault adds an origin for a sentinel that a variable has until something
// succeeds. Only the value at the sink shows whether it still has.
func (f *finder) addDefault(root, sentinel sink) {
	expected := f.fixedWord(sentinel.data)
	if root.freshOnly || expected.Kind == Lost || expected.Kind == Number {
		return
	}
	end := f.end(root.inst, root.itab, root.data, false)
	if end.Expected = expected; end.Data.Kind != Lost {
		if i := f.add(Origin{Kind: Made, Start: end.PC, Ends: []End{end}, Speculative: true}, root.inst); i >= 0 {
			f.made[sentinel.itab] = append(f.made[sentinel.itab], i)
		}
	}
}

// allocated reports whether a value is the address of an object that this function has made.
func (f *function) allocated(value term.ID) bool {
	call, ok := f.resultOf(value)
	return ok && f.Callees[call] != nil && slices.ContainsFunc([]string{"newobject", "mallocgc", "convT"}, func(name string) bool {
		return strings.HasPrefix(f.Callees[call].Name, "runtime."+name)
	})
}

// isFresh reports whether a value is allocated here or is a call's result, as of a constructor that returns *MyError.
func (f *function) isFresh(value term.ID) bool {
	_, isResult := f.resultOf(value)
	return isResult
}

// isPart reports whether a sink only fills in a field of another error, which is then the one that is born.
func (f *finder) isPart(s sink, all []sink) bool {
	for _, write := range f.Effects[s.inst].Writes {
		object, _ := f.Pool.Split(write.Address)
		if object != s.data && f.allocated(object) && slices.ContainsFunc(all, func(e sink) bool { return e.data == object }) {
			return true
		}
	}
	return false
}

// addSink adds the origin of an error that a sink sends on: where it was made, if that always leads to the sink.
func (f *finder) addSink(s sink) {
	if t := f.Pool.At(s.itab); s.data == term.Unknown && f.isSentinel(s.itab) { // the code only tests it, but the variable has the rest
		s.data = f.Pool.Load(f.Pool.Offset(t.Args[0], wordBytes), t.Args[1], wordBytes)
	}
	maker, complete, atSink := s.inst, s.inst, false
	if call, _ := f.resultOf(s.data); f.allocated(s.data) && (call == s.inst || f.follows(call, s.inst)) {
		maker = call
		complete, atSink = f.afterFilling(call, s)
		atSink = atSink && !f.repeats(s.inst, call)
	} else if f.isFresh(s.data) && f.follows(call, s.inst) {
		maker, complete = call, call+1
	} else if f.fixedWord(s.data).Kind != Lost {
		maker = f.namer(s)
		complete = f.statementStart(maker) // it is to be had at any time
	}
	read := complete
	if atSink {
		read = s.inst
	}
	end := f.end(read, s.itab, s.data, f.allocated(s.data))
	if !f.isAnothers(s) {
		f.addMade(maker, end, s.itab, complete)
	} else if i := f.add(Origin{Kind: Wrapped, Start: end.PC, Ends: []End{end}}, s.inst); i >= 0 {
		f.made[s.itab] = append(f.made[s.itab], i)
	}
}

// isAnothers reports whether a sink converts to an error what was taken out of one, by a type
// assertion or by errors.As, or what an earlier statement has made of one or of several.
func (f *finder) isAnothers(s sink) bool {
	if s.data != term.Unknown && f.isList(s.itab) {
		return true
	}
	if f.allocated(s.data) || f.fixedWord(s.data).Kind != Lost {
		return false
	}
	// Where the compiler has dropped all but its type, one that comes of a failure is more likely to wrap than to replace.
	isKnown := func(itab term.ID) bool {
		isGotten := slices.ContainsFunc(f.getters, func(getter source) bool { return getter.itab == itab })
		return isGotten || slices.ContainsFunc(f.leaves(itab), f.isError)
	}
	if s.data == term.Unknown && f.failingAt(f.Graph.BlockOf[s.inst], isKnown) {
		return true
	}
	asserts := func(t test) bool {
		return t.outcome == matches && f.governs(t, f.Graph.BlockOf[s.inst]) && f.belong(t.value, s.data, map[[2]term.ID]bool{})
	}
	if slices.ContainsFunc(f.tests, asserts) {
		return true
	}
	if call, isResult := f.resultOf(s.data); isResult {
		return f.wraps(f.statementStart(call), call)
	}
	for i, callee := range f.Callees {
		if callee != nil && isErrorsAs(callee.Name) && f.Dominates(i, s.inst) {
			return true
		}
	}
	return false
}

// isList reports whether an itab is that of a slice of errors, each of which has had its own birth.
func (f *finder) isList(itab term.ID) bool {
	table := f.fixedWord(itab)
	if table.Kind != Address {
		return false
	}
	t, err := f.Binary.TypeAt(f.pointerAt(table.Value + wordBytes))
	return err == nil && t.Kind == reflect.Slice && t.Elem().Runtime == f.errorType.Runtime
}

func isErrorsAs(symbol string) bool {
	return slices.Contains([]string{"errors.As", "errors.AsType", "errors.asType"}, gobin.BaseName(symbol))
}

// namer returns the instruction that names a sink's sentinel, if that always leads to the sink, and otherwise the sink's own.
func (f *finder) namer(s sink) int {
	leads := func(i int) bool { return i == s.inst || f.follows(i, s.inst) }
	data, itab := f.fixedWord(s.data), f.fixedWord(s.itab)
	for i := range f.Insts {
		addr := cmp.Or(f.Insts[i].Address, f.Binary.CPU.Accessed(&f.Insts[max(i-1, 0)], &f.Insts[i]))
		if addr != 0 && (addr == data.Value || addr == itab.Value) && leads(i) {
			return i
		}
	}
	if f.Binary.CPU.Pushed == 0 { // an address is then put together by several instructions
		makers := slices.Concat(f.Makers(s.data), f.Makers(s.itab))
		if i := slices.IndexFunc(makers, leads); i >= 0 {
			return makers[i]
		}
	}
	return s.inst
}

// afterFilling returns the instruction after the last that always writes to a new object, on the way to its sink.
// unfinished says that some other may write to it later, as in a loop.
func (f *finder) afterFilling(allocation int, s sink) (next int, unfinished bool) {
	last := allocation
	for _, i := range f.between(allocation, s.inst) {
		for _, write := range f.Effects[i].Writes {
			if object, _ := f.Pool.Split(write.Address); object != s.data {
				continue
			}
			if unfinished = !f.follows(allocation, i); !unfinished {
				last = i
			}
		}
	}
	return last + 1, unfinished
}

// repeats reports whether an instruction may run again before an earlier one has.
func (f *function) repeats(inst, earlier int) bool {
	block, seen := f.Graph.BlockOf[inst], map[int32]bool{f.Graph.BlockOf[earlier]: true}
	for work := []int32{block}; len(work) > 0; work = work[1:] {
		for _, next := range f.Graph.Blocks[work[0]].Succs {
			if !seen[next] {
				seen[next], work = true, append(work, next)
			}
		}
	}
	return seen[block] && block != f.Graph.BlockOf[earlier]
}

// addMade adds the origin of an error that one instruction makes and that is complete at another.
func (f *finder) addMade(maker int, end End, itab term.ID, complete int) {
	if end.Itab.Kind == Lost {
		return
	}
	start := f.statementStart(maker)
	o := Origin{Kind: Made, Start: f.Insts[f.trappable(start)].PC, Ends: []End{end}}
	block := f.Graph.BlockOf[maker]
	if f.wraps(start, complete) {
		// Such a constructor may be called with nil, and then returns nil.
		o.Kind, o.Start, o.Speculative = Wrapped, end.PC, !f.failingAt(block, func(term.ID) bool { return true })
	} else if w := f.fixedWord(itab); w.Kind == Global && !f.isItab(f.pointerAt(w.Value)) && !f.isConditional(block) {
		o.Speculative = true // a variable that is set at run time, and is always returned, may well be nil
	}
	if slices.ContainsFunc(f.between(start, complete), f.inJoin) { // which may return nil, so there is no hit until it has an error
		o.Start = end.PC
	}
	// An inlined constructor, as fmt.Errorf is from Go 1.26, may make its error in several ways.
	i := slices.IndexFunc(f.Flow.Origins, func(other Origin) bool { return other.Kind == Made && o.Kind == Made && other.Start == o.Start })
	earlier, ok := f.constructed[f.position(maker)]
	if ok && f.inConstructor(maker) && o.Kind == Made && f.Flow.Origins[earlier].Kind == Made {
		i = earlier
	}
	if i >= 0 {
		f.Flow.Origins[i].Ends = append(f.Flow.Origins[i].Ends, end)
	} else if i = f.add(o, f.decider(maker)); i < 0 {
		return
	}
	if f.inConstructor(maker) {
		f.constructed[f.position(maker)] = i
	}
	f.made[itab] = append(f.made[itab], i)
}

// isConditional reports whether a call may end without having run a block.
func (f *function) isConditional(block int32) bool { return !f.leadsOnlyTo(f.Start, block) }
