package errflow

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/term"
)

// frameOf returns the instruction that stands for another in an inlined call, or -1 if it is not within that call.
func (f *function) frameOf(inst int, node int32) int {
	for at := range f.Frames(inst) {
		if f.Node[at] == node {
			return at
		}
	}
	return -1
}

// lineIn returns the line of an inlined call that an instruction belongs to, or -1.
func (f *function) lineIn(inst int, node int32) int32 {
	if at := f.frameOf(inst, node); at >= 0 {
		return f.Line[at]
	}
	return -1
}

// statementStart returns the first instruction of the line that has this one, as far back as each leads only to it.
// The statement's calls have not yet cost it any variable.
func (f *finder) statementStart(inst int) int {
	own := f.position(inst)
	node, line := f.Node[own], f.Line[own]
	start, last := inst, f.Graph.BlockOf[inst]
	for block, from := last, inst; ; {
		for i := from; i >= f.Graph.Blocks[block].Start; i-- {
			switch at := f.lineIn(i, node); {
			case i < f.Checked || f.SP[i] != f.SP[inst], at < line && f.isCall(i):
				return start
			case at == line && f.trappable(i) == i:
				start = i
			}
		}
		above := f.Graph.Blocks[block].Dominator
		if above < 0 {
			return start
		}
		from = f.Graph.Blocks[above].End - 1
		if inConstructor := f.lineIn(from, node) == line && f.inConstructor(from); !inConstructor && !f.leadsOnlyTo(above, last) {
			return start
		} else if inConstructor {
			last = above
		}
		block = above
	}
}

// inConstructor reports whether an instruction is from a library's constructor that is inlined.
func (f *finder) inConstructor(inst int) bool {
	name := f.FunctionOf(f.Node[inst]).Name
	return !f.own(name) && isConstructor(name)
}

// inJoin reports whether an instruction is from an errors.Join that is inlined.
func (f *function) inJoin(inst int) bool { return f.FunctionOf(f.Node[inst]).Name == "errors.Join" }

// between lists the instructions that may run from one up to another that it dominates, both included.
func (f *function) between(first, last int) (list []int) {
	g := f.Graph
	from, to := g.BlockOf[first], g.BlockOf[last]
	blocks := []int32{to}
	for i := 0; i < len(blocks); i++ {
		for _, pred := range f.preds(blocks[i]) {
			if blocks[i] != from && g.Dominates(from, pred) && !slices.Contains(blocks, pred) {
				blocks = append(blocks, pred)
			}
		}
	}
	slices.SortFunc(blocks, func(a, b int32) int { return g.Rank(a) - g.Rank(b) })
	for _, block := range blocks {
		for i := g.Blocks[block].Start; i < g.Blocks[block].End; i++ {
			if (block != from || i >= first) && (block != to || i <= last) {
				list = append(list, i)
			}
		}
	}
	return list
}

// stores returns the words that an instruction writes to memory, by their addresses.
func (f *function) stores(inst int) map[term.ID]term.ID {
	if len(f.Effects[inst].Writes) == 0 {
		return nil
	}
	stored := map[term.ID]term.ID{}
	memory := f.After(inst)[machine.MemoryPlace]
	for range f.Effects[inst].Writes {
		if t := f.Pool.At(memory); t.Op == term.Store {
			stored[t.Args[1]], memory = t.Args[2], t.Args[0]
		}
	}
	return stored
}

func (f *function) storedBy(inst int, addr term.ID) term.ID { return f.stores(inst)[addr] }

// storedNear returns what the store to an address that is nearest to an instruction writes. A write barrier may lie between them.
func (f *function) storedNear(inst int, addr term.ID) term.ID {
	const furthest = 24
	for away := range furthest {
		for _, i := range []int{inst + away, inst - away} {
			writesThere := func(w machine.Access) bool { return w.Address == addr }
			if i < 0 || i >= len(f.Insts) || !slices.ContainsFunc(f.Effects[i].Writes, writesThere) {
				continue
			}
			if i == inst || f.follows(inst, i) || f.follows(i, inst) {
				return f.storedBy(i, addr)
			}
		}
	}
	return term.Unknown
}

// operands returns what a statement stores and passes, from its start up to an instruction. That
// covers err as an argument, as a field, among a ...any, and as the receiver of Error.
func (f *finder) operands(start, end int) (operands []term.ID, verbW, join bool) {
	regs := f.Binary.CPU.IntArgs
	before, stores := f.Before(start)[machine.MemoryPlace], false
	for _, i := range f.between(start, end) {
		// Memory's term lists the stores since the last call, so it is enough to look at it before each.
		stores = stores || len(f.Effects[i].Writes) > 0
		if endsRun := i == end || i+1 == f.Graph.Blocks[f.Graph.BlockOf[i]].End; stores && (f.isCall(i) || endsRun) {
			state := f.Before(i)
			if !f.isCall(i) {
				state = f.After(i)
			}
			isNewStore := func(memory term.ID) bool { return memory != before && f.Pool.At(memory).Op == term.Store }
			for memory := state[machine.MemoryPlace]; isNewStore(memory); memory = f.Pool.At(memory).Args[0] {
				operands = append(operands, f.Pool.At(memory).Args[2])
			}
			stores = false
		}
		if !f.isCall(i) {
			continue
		}
		state, words := f.Before(i), 1
		if callee := f.Callees[i]; callee != nil {
			words = min(callee.ArgsSize/wordBytes, len(regs))
			join = join || callee.Name == "errors.Join"
			verbW = verbW || (isConstructor(callee.Name) || f.callee(callee).formats) && strings.Contains(f.text(state[regs[0]], state[regs[1]]), "%w")
		}
		for _, reg := range regs[:max(words, 0)] {
			operands = append(operands, state[reg])
		}
	}
	return operands, verbW, join
}

// text returns a constant string, or "".
func (f *function) text(pointer, length term.ID) string {
	const longest = 4096
	addr, static := f.Pool.Relative(pointer, term.Bias)
	n, constant := f.Pool.Constant(length)
	if !static || !constant || n < 0 || n > longest {
		return ""
	}
	return string(f.Binary.Constant(uint64(addr), int(n)))
}

// wraps reports whether the error that a statement makes is made of one that the code had in hand. A sentinel is not in hand.
func (f *finder) wraps(start, end int) bool {
	p := f.Pool
	if slices.ContainsFunc(f.between(start, end), f.usesMadeError) {
		return true
	}
	direct, verbW, join := f.operands(start, end)
	var operands []term.ID
	for _, operand := range direct {
		if f.wasMadeBefore(operand, start) {
			return true
		}
		operands = append(operands, f.leaves(operand)...)
	}
	if slices.ContainsFunc(operands, func(operand term.ID) bool { return f.isMadeOfError(operand, start) }) {
		return true
	}
	loaded := func(v term.ID) bool { return p.At(v).Op == term.Load && f.fixedWord(v).Kind == Lost }
	for _, i := range f.between(start, end) {
		if slices.ContainsFunc(f.arguments(i), func(s sink) bool { return slices.ContainsFunc(f.leaves(s.itab), loaded) }) {
			return true
		}
	}
	for _, data := range f.data {
		if slices.Contains(operands, data) {
			return true
		}
	}
	for _, operand := range operands {
		if !loaded(operand) {
			continue
		}
		// Nothing says what type a word from memory has, so it takes some other sign that it is an error's.
		before := p.Offset(p.At(operand).Args[0], -wordBytes)
		wasTested := f.failingAt(f.Graph.BlockOf[start], func(v term.ID) bool { return loaded(v) && p.At(v).Args[0] == before })
		isTypeOfInterface := slices.ContainsFunc(f.leaves(before), loaded)
		if wasTested || join || f.fields[p.At(operand).Args[0]] || verbW && isTypeOfInterface && !slices.ContainsFunc(operands, f.isSentinel) {
			return true
		}
	}
	// All that a join is given has been born before, but for a sentinel, which may also wait in a slice in the frame.
	if !join && !slices.ContainsFunc(f.between(start, end), f.inJoin) {
		return false
	}
	waits := func(s sink) bool { return s.freshOnly && f.isSentinel(s.itab) }
	return !slices.ContainsFunc(operands, f.isSentinel) && !slices.ContainsFunc(f.storeSinks(), waits)
}

// isMadeOfError reports whether a value is what a statement before start has made of an error, as a message is.
func (f *finder) isMadeOfError(value term.ID, start int) bool {
	call, isResult := f.resultOf(value)
	if !isResult || call == start || !f.Dominates(call, start) || f.allocated(value) {
		return false
	}
	made, known := f.wrapping[call]
	if !known {
		f.wrapping[call] = false // for a loop
		made = f.wraps(f.statementStart(call), call)
		f.wrapping[call] = made
	}
	return made
}

// usesMadeError reports whether an instruction goes through the itab of an error that an inlined function has made.
// Where the compiler knows its type, that check for nil may be all that is left of a call of Error.
func (f *finder) usesMadeError(inst int) bool {
	itab := f.Effects[inst].Through
	_, isPhi := f.phiBlock(itab)
	return isPhi && slices.ContainsFunc(f.leaves(itab), f.isError)
}

// wasMadeBefore reports whether a value is the data of an error that was made before an instruction, as by a function that is inlined.
func (f *finder) wasMadeBefore(value term.ID, inst int) bool {
	_, isPhi := f.phiBlock(value)
	return slices.ContainsFunc(f.sinks, func(s sink) bool {
		return s.data == value && f.Dominates(s.inst, inst) ||
			isPhi && s.data != f.Pool.Const(0) && slices.Contains(f.leaves(value), s.data)
	})
}

// isSentinel reports whether a value is a word of a package variable.
func (f *function) isSentinel(value term.ID) bool { return f.fixedWord(value).Kind == Global }

// keepApart gives up the start of an error that is still being made when another's making starts or ends,
// as in a table of them. A frame has room for one such at a time.
func (f *finder) keepApart() {
	spans := func(o *Origin) bool { return o.Kind == Made && o.Start != o.Ends[0].PC }
	origins, owners := f.Flow.Origins, map[uint64][]*Origin{}
	for i := range origins {
		if o := &origins[i]; spans(o) {
			owners[o.Start] = append(owners[o.Start], o)
			for _, end := range o.Ends {
				owners[end.PC] = append(owners[end.PC], o)
			}
		}
	}
	for i := range origins {
		o := &origins[i]
		isAnothers := func(inst int) bool {
			return slices.ContainsFunc(owners[f.Insts[inst].PC], func(other *Origin) bool { return other != o && spans(other) })
		}
		crossed := func(end End) bool {
			first, _ := arch.Search(f.Insts, o.Start)
			last, _ := arch.Search(f.Insts, end.PC)
			return slices.ContainsFunc(f.between(first, last), isAnothers)
		}
		if spans(o) && slices.ContainsFunc(o.Ends, crossed) {
			o.Start = o.Ends[0].PC
		}
	}
}
