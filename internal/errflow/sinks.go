package errflow

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/term"
)

// A sink is an instruction that sends an error on.
type sink struct {
	inst       int
	itab, data term.ID
	// freshOnly says that a sentinel may be there only to be compared.
	freshOnly bool
}

func (f *finder) returnSinks() (sinks []sink) {
	for _, ret := range f.returns() {
		if state := f.Before(ret); state != nil && f.result != nil {
			sinks = append(sinks, sink{inst: ret, itab: f.wordOf(state, f.result, 0, 0), data: f.wordOf(state, f.result, 1, 0)})
		}
	}
	return sinks
}

// arguments returns the errors that a call is given.
func (f *finder) arguments(inst int) (sinks []sink) {
	if !f.isCall(inst) || f.Callees[inst] == nil {
		return nil
	}
	for _, param := range f.callee(f.Callees[inst]).params {
		state, shift := f.Before(inst), f.calleeCFA(inst)
		sinks = append(sinks, sink{inst: inst, itab: f.wordOf(state, param, 0, shift), data: f.wordOf(state, param, 1, shift)})
	}
	return sinks
}

// argumentSinks are the calls that are given an error. Only the user's own function that returns one, or
// that takes it over, may pass a sentinel on.
func (f *finder) argumentSinks() (sinks []sink) {
	for i := range f.Insts {
		for _, s := range f.arguments(i) {
			c := f.callee(f.Callees[i])
			// A library's constructor is the origin itself, if it is given a sentinel by name.
			if _, chosen := f.phiBlock(s.itab); c.own || c.result == nil || chosen {
				s.freshOnly = c.result == nil && !c.takesOver
				sinks = append(sinks, s)
			}
		}
	}
	return sinks
}

// testSinks are the tests of what an inlined function has returned.
func (f *finder) testSinks() (sinks []sink) {
	for _, t := range f.tests {
		if _, isPhi := f.phiBlock(t.value); isPhi && t.outcome == isNotNil && slices.ContainsFunc(f.leaves(t.value), f.isError) {
			branch := f.Graph.Blocks[t.from].End - 1
			sinks = append(sinks, sink{inst: branch, itab: t.value, data: f.dataAt(branch, t.value)})
		}
	}
	return sinks
}

// constructorSinks are where the ways meet in which an inlined constructor makes its error.
func (f *finder) constructorSinks(constructors []source) (sinks []sink) {
	inlined := map[term.ID]bool{}
	for _, s := range constructors {
		if f.inConstructor(s.inst) {
			inlined[s.itab] = true
		}
	}
	if len(inlined) == 0 {
		return nil
	}
	for id := range term.ID(f.Pool.Len()) {
		block, isPhi := f.phiBlock(id)
		if isPhi && f.Runs(block) && slices.ContainsFunc(f.leaves(id), func(v term.ID) bool { return inlined[v] }) {
			start := f.Graph.Blocks[block].Start
			sinks = append(sinks, sink{start, id, f.dataAt(start, id), true})
		}
	}
	return sinks
}

// boxedSinks are for an inlined errors.New that goes straight into an any, as to a logger or to
// panic. The compiler then leaves its itab out, so none of the known sinks has it.
func (f *finder) boxedSinks(known []sink) (sinks []sink) {
	for i := range f.Insts {
		if f.FunctionOf(f.Node[i]).Name != "errors.New" || !f.Runs(f.Graph.BlockOf[i]) {
			continue
		}
		for _, write := range f.Effects[i].Writes {
			object, _ := f.Pool.Split(write.Address)
			has := func(s sink) bool { return s.data == object || slices.Contains(f.leaves(s.data), object) }
			if !f.allocated(object) || f.plainItab() == 0 || slices.ContainsFunc(known, has) {
				continue
			}
			sinks = append(slices.DeleteFunc(sinks, has), sink{i, f.Pool.Address(f.plainItab()), object, true}) // the last store is the one
		}
	}
	return sinks
}

// isError reports whether a word shows by itself that it is an error's itab.
func (f *finder) isError(value term.ID) bool {
	switch w := f.fixedWord(value); w.Kind {
	case Address:
		return f.isItab(w.Value)
	case Global:
		return f.sentinels[w.Value]
	default:
		_, known := f.data[value]
		return known
	}
}

// resultAddresses returns those from which the function's error is loaded to be returned.
func (f *finder) resultAddresses() map[term.ID]bool {
	results := map[term.ID]bool{}
	for itab := range f.returned {
		if t := f.Pool.At(itab); t.Op == term.Load && f.fixedWord(itab).Kind == Lost {
			results[t.Args[0]] = true
		}
	}
	return results
}

// storeSinks are the stores of an error: in a result that lives in memory, in a field, or for a channel.
func (f *finder) storeSinks() (sinks []sink) {
	results := f.resultAddresses()
	// Every store is a term, so the instructions need be run again only for the few that store an error.
	wanted := map[term.ID]bool{}
	for id := range term.ID(f.Pool.Len()) {
		if t := f.Pool.At(id); t.Op == term.Store && (results[t.Args[1]] || slices.ContainsFunc(f.leaves(t.Args[2]), f.isError)) {
			wanted[t.Args[1]] = true
		}
	}
	for i := range f.Insts {
		for _, write := range f.Effects[i].Writes {
			if !wanted[write.Address] || !f.Runs(f.Graph.BlockOf[i]) {
				continue
			}
			itab := f.storedBy(i, write.Address)
			if results[write.Address] || slices.ContainsFunc(f.leaves(itab), f.isError) {
				_, inFrame := f.Pool.Relative(write.Address, term.CFA)
				data := f.storedNear(i, f.Pool.Offset(write.Address, wordBytes))
				sinks = append(sinks, sink{i, itab, data, inFrame && !results[write.Address] && !f.sends(i)})
			}
		}
	}
	return sinks
}

// sends reports whether the next call after an instruction sends on a channel. What is stored for an
// inlined errors.Join is not sent itself.
func (f *finder) sends(inst int) bool {
	for i := inst; i < len(f.Insts) && f.Insts[i].Flow != arch.Return && !f.inJoin(i); i++ {
		if callee := f.Callees[i]; f.isCall(i) {
			return callee != nil && slices.ContainsFunc([]string{"chansend", "selectnbsend", "selectgo"}, func(name string) bool {
				return strings.HasPrefix(callee.Name, "runtime."+name)
			})
		}
	}
	return false
}
