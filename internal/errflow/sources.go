package errflow

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/term"
)

// A source is a call that returns an error.
type source struct {
	inst       int
	itab, data term.ID
	own        bool // the callee is the user's
	doubtful   bool // the callee is not known, and this result may be no error
	getter     bool // it is no call, but a load in an inlined one
	unwraps    bool // it takes the error out of another
}

// sources finds the calls that may fail, and apart from them those that make an error.
func (f *finder) sources() (sources, constructors []source) {
	for i := range f.Insts {
		if !f.isCall(i) {
			continue
		}
		fn := f.Callees[i]
		if fn == nil {
			for _, s := range f.indirectSources(i) {
				s.unwraps = f.FunctionOf(f.Node[i]).Name == "errors.Unwrap"
				sources = append(sources, s)
			}
			continue
		}
		c := f.callee(fn)
		if c.result == nil {
			continue
		}
		after := f.After(i)
		s := source{
			inst: i, itab: f.wordOf(after, c.result, 0, f.calleeCFA(i)), data: f.wordOf(after, c.result, 1, f.calleeCFA(i)), own: c.own,
		}
		switch {
		case s.itab == term.Unknown: // on the stack, and never read
		case !c.own && (c.constructs || len(c.params) > 0):
			constructors = append(constructors, s)
		default:
			sources = append(sources, s)
		}
	}
	for _, s := range slices.Concat(sources, constructors) {
		f.data[s.itab] = s.data
	}
	return sources, constructors
}

// indirectSources finds the error among the results of a call through a pointer, by how it is used.
func (f *finder) indirectSources(inst int) (found []source) {
	regs := f.Binary.CPU.IntArgs
	result := func(i int) term.ID { return f.Pool.Raw(term.Made, term.Pair(inst, regs[i])) }
	for i := len(regs) - 2; i >= 0; i-- {
		s := source{inst: inst, itab: result(i), data: result(i + 1)}
		if f.returned[s.itab] || f.passed[s.itab] || f.isKeptAsError(s) {
			return []source{s}
		}
		for _, t := range f.tests {
			if t.outcome != isNotNil || !slices.Contains(f.leaves(t.value), s.itab) {
				continue
			}
			declared, named := f.declaredAt(f.Graph.Blocks[t.from].End-1, t.value)
			if named {
				return []source{s}
			}
			if s.doubtful = true; declared && found == nil {
				found = []source{s}
			}
			s.doubtful = false
		}
		if found == nil && (f.isSent(s) || f.isKeptInField(s)) {
			found = []source{s}
		}
	}
	return found
}

func isGetterName(symbol string) bool {
	return strings.HasSuffix(symbol, "Err") || strings.HasSuffix(symbol, "Error") || strings.HasSuffix(symbol, ".Result")
}

// getterSources finds the errors that a library's inlined method takes from a field, as bufio.Scanner's Err does.
// The instruction of each is the load of its itab.
func (f *finder) getterSources() (found []source) {
	isGetter := func(node int32) bool {
		name := f.FunctionOf(node).Name
		return node >= 0 && isGetterName(name) && !f.own(name) && !isConstructor(name)
	}
	seen := map[term.ID]bool{}
	for i, effect := range slices.Backward(f.Effects) { // it may compare the field before it returns it
		itab := effect.Loaded
		if t := f.Pool.At(itab); t.Op != term.Load || t.K != wordBytes || seen[itab] || !isGetter(f.Node[i]) || f.isSentinel(itab) {
			continue
		}
		seen[itab] = true
		s := source{inst: i, itab: itab, data: f.Pool.Load(f.dataAddress(itab), f.Pool.At(itab).Args[1], wordBytes), getter: true}
		sure, tested := f.returned[itab] || f.passed[itab] || f.sends(s.inst) || f.isKeptAsError(s), false
		for _, t := range f.tests {
			if t.outcome == isNotNil && slices.Contains(f.leaves(t.value), itab) {
				_, named := f.declaredAt(f.Graph.Blocks[t.from].End-1, t.value)
				sure, tested = sure || named, true
			}
		}
		if s.doubtful = !sure; sure || tested {
			found, f.fields[f.dataAddress(itab)] = append(found, s), true
		}
	}
	return found
}

// dataAddress returns where the data is of an error whose itab has been loaded from memory.
func (f *function) dataAddress(itab term.ID) term.ID {
	return f.Pool.Offset(f.Pool.At(itab).Args[0], wordBytes)
}

// calls returns the return addresses of the calls during which the user's code may have had a source's error.
func (f *finder) calls(s source) (list []uint64) {
	const most = 8
	if !s.getter {
		return []uint64{f.Insts[s.inst+1].PC}
	}
	for i := len(f.Insts) - 1; i >= 0 && len(list) < most; i-- { // any that may have filled the field
		if f.isCall(i) && f.Dominates(i, s.inst) {
			list = append(list, f.Insts[i+1].PC)
		}
	}
	return list
}

// isKeptAsError reports whether the two words after a call are stored where errors are: in a result
// that a defer keeps in memory, or side by side in the frame of a function that joins some.
func (f *finder) isKeptAsError(s source) bool {
	storedAt := f.storedAt(s)
	return slices.ContainsFunc(storedAt[s.itab], func(addr term.ID) bool {
		_, inFrame := f.Pool.Relative(addr, term.CFA)
		return f.resultAddresses()[addr] || inFrame && slices.Contains(storedAt[s.data], f.Pool.Offset(addr, wordBytes)) && f.hasJoin()
	})
}

// storedAt returns the addresses at which each of a source's two words is stored.
func (f *finder) storedAt(s source) map[term.ID][]term.ID {
	storedAt := map[term.ID][]term.ID{}
	for id := range term.ID(f.Pool.Len()) {
		if t := f.Pool.At(id); t.Op == term.Store && (t.Args[2] == s.itab || t.Args[2] == s.data) {
			storedAt[t.Args[2]] = append(storedAt[t.Args[2]], t.Args[1])
		}
	}
	return storedAt
}

func (f *function) hasJoin() bool {
	for i := range f.Insts {
		if f.inJoin(i) || f.Callees[i] != nil && f.Callees[i].Name == "errors.Join" {
			return true
		}
	}
	return false
}

// isSent reports whether the two words after a call are at once sent on a channel. They may be a string, which the site finds out.
func (f *finder) isSent(s source) bool {
	if !f.sends(s.inst + 1) {
		return false
	}
	for i := s.inst + 1; i < len(f.Insts) && f.Insts[i].Flow == arch.Next; i++ {
		for addr, value := range f.stores(i) {
			if value == s.itab && f.storedNear(i, f.Pool.Offset(addr, wordBytes)) == s.data {
				return true
			}
		}
	}
	return false
}

// isKeptInField reports whether the two words after a call are stored in the heap as an
// interface is: side by side, and only the second through a write barrier. The site finds out which interface.
func (f *finder) isKeptInField(s source) bool {
	shaded := func(word term.ID) bool {
		return slices.ContainsFunc(f.Effects, func(e machine.Effect) bool { return e.Shaded == word })
	}
	if !shaded(s.data) || shaded(s.itab) {
		return false
	}
	storedAt := f.storedAt(s)
	return slices.ContainsFunc(storedAt[s.itab], func(addr term.ID) bool {
		return slices.Contains(storedAt[s.data], f.Pool.Offset(addr, wordBytes))
	})
}

// declaredAt reports whether the function has any variable that is an error, and
// whether debug info says that one has a value before an instruction.
func (f *finder) declaredAt(inst int, value term.ID) (declared, named bool) {
	if f.declarations == nil {
		all, _ := f.Binary.Declarations(f.Func) // none with an error
		f.declarations = slices.DeleteFunc(append([]gobin.Declaration{}, all...), func(d gobin.Declaration) bool {
			return d.Type == nil || d.Type.Path != f.errorType.Path
		})
	}
	pc := f.Insts[inst].PC
	for _, d := range f.declarations {
		for _, span := range d.Spans {
			named = named || span.Start <= pc && pc < span.End && len(span.Pieces) > 0 && f.Read(f.Before(inst), span.Pieces[0]) == value
		}
	}
	return len(f.declarations) > 0, named
}
