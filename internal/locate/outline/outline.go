// Package outline reduces a function's code to the things that the compiler
// does not reorder: calls, stores, branches and returns. These are its nodes.
//
// Between two nodes lies a stretch: instructions that always run together, and
// that only compute. The optimiser moves those freely, so they tell nothing
// about where the source has got to, but any of them can be a site for a line
// that starts between the two nodes.
//
// The branches that the compiler adds for its own ends are left out: bounds
// checks, write barriers, and the second return of deferproc.
package outline

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/locate/machine"
)

// Kind is what happens at a node.
type Kind uint8

// The last three are at the start of a block, and take no instruction.
const (
	Calls Kind = iota
	Stores
	Branches
	Returns
	Enters
	Joins
	Loops // a join to which a later block leads back
)

// Node is an instruction that keeps its order, or a place where paths meet.
type Node struct {
	Index   int
	Kind    Kind
	Inst    int
	In, Out []*Stretch
}

// TakesInst reports whether the node is its instruction, and not just before it.
func (n *Node) TakesInst() bool { return n.Kind < Enters }

// Stretch is the code between two nodes.
type Stretch struct {
	From, To *Node
	// Insts ends with To's own instruction, if it takes one: a site there is hit before that runs.
	Insts []int
	Taken bool  // it starts where From's branch is taken
	Pred  int32 // the block from which it enters a join, or -1 from the function's entry
	Back  bool  // it closes a loop
}

// Outline is a function's nodes, in an order in which only a stretch that is Back leads backwards.
type Outline struct {
	*machine.Code
	Nodes []*Node
	// Checks maps each branch that guards a runtime panic to the call that raises it.
	Checks map[int]int

	succs     [][]int32 // by block, without the compiler's own branches
	stretchOf map[int]*Stretch
	irregular []bool // by instruction
}

// Of outlines a function.
func Of(m *machine.Code) *Outline {
	o := &Outline{Code: m, Checks: map[int]int{}, stretchOf: map[int]*Stretch{}, irregular: make([]bool, len(m.Insts))}
	o.succs = make([][]int32, len(m.Graph.Blocks))
	for _, block := range m.Graph.Order {
		if m.Runs(block) {
			o.succs[block] = o.prune(block)
		}
	}
	o.link()
	o.markRecovery()
	return o
}

// StretchOf returns the stretch that has an instruction, or nil.
func (o *Outline) StretchOf(inst int) *Stretch { return o.stretchOf[inst] }

// Regular reports whether an instruction runs exactly once each time that its stretch does, panics aside.
func (o *Outline) Regular(inst int) bool { return !o.irregular[inst] && !o.Insts[inst].Restarts }

// Helper returns the name of the function of the runtime that an instruction calls, or "".
func (o *Outline) Helper(inst int) string {
	if callee := o.Callees[inst]; callee != nil {
		if name, ok := strings.CutPrefix(callee.Name, "runtime."); ok {
			return name
		}
	}
	return ""
}

// prune returns the successors of a block that the source knows of.
func (o *Outline) prune(block int32) []int32 {
	b := &o.Graph.Blocks[block]
	last := b.End - 1
	if o.Insts[last].Flow != arch.Branch || len(b.Succs) != 2 {
		return b.Succs
	}
	for i, succ := range b.Succs {
		other := b.Succs[1-i]
		if call, panics := o.raises(succ); panics {
			o.Checks[last] = call
			return []int32{other}
		}
		if o.IsBarrier(succ) {
			if len(o.Graph.Blocks[other].Preds) == 1 {
				o.markIrregular(o.Graph.Blocks[other].Start, o.Graph.Blocks[other].End)
			}
			return []int32{other}
		}
	}
	// Up to Go 1.24 a recovered panic resumes after the call that deferred its recoverer.
	for i := last - 1; i >= max(b.Start, last-3); i-- {
		if o.Defers(i) {
			if stub := slices.IndexFunc(b.Succs, o.onlyRunsDefers); stub >= 0 {
				o.markIrregular(i+1, b.End)
				return []int32{b.Succs[1-stub]}
			}
		}
	}
	return b.Succs
}

func (o *Outline) markIrregular(from, to int) {
	for i := from; i < to; i++ {
		o.irregular[i] = true
	}
}

// raises returns the call with which a block ends in one of the runtime's own panics.
func (o *Outline) raises(block int32) (call int, ok bool) {
	b := &o.Graph.Blocks[block]
	works := func(in arch.Inst) bool { return in.Class != arch.Nop && in.Flow != arch.Jump }
	if len(b.Succs) == 1 && !slices.ContainsFunc(o.Insts[b.Start:b.End], works) {
		b = &o.Graph.Blocks[b.Succs[0]]
	}
	call = slices.IndexFunc(o.Effects[b.Start:b.End], func(e machine.Effect) bool { return e.Call != machine.NoCall }) + b.Start
	if call != b.End-1 || len(b.Succs) > 0 || slices.ContainsFunc(o.Effects[b.Start:b.End], isStore) {
		return 0, false
	}
	name := o.Helper(call)
	return call, strings.HasPrefix(name, "panic") || strings.HasPrefix(name, "goPanic")
}

func isStore(e machine.Effect) bool { return len(e.Writes) > 0 && !e.Stray }

func (o *Outline) onlyRunsDefers(block int32) bool {
	for i := o.Graph.Blocks[block].Start; i < o.Graph.Blocks[block].End; i++ {
		if o.Insts[i].Class != arch.Nop {
			return o.Helper(i) == "deferreturn"
		}
	}
	return false
}

// markRecovery marks the code at which a recovered panic resumes.
func (o *Outline) markRecovery() {
	for i := range o.Insts {
		if o.Resumes(i) {
			o.markIrregular(i, o.Graph.Blocks[o.Graph.BlockOf[i]].End)
		}
	}
}

// link makes the nodes and the stretches, a block at a time.
func (o *Outline) link() {
	g := o.Graph
	reached, looped := o.reach()
	arriving := map[int32][]*Stretch{o.Start: {o.leave(o.add(Enters, o.Checked), false)}}
	arriving[o.Start][0].Pred = -1
	headers := map[int32]*Node{}
	for _, block := range g.Order {
		if !reached[block] || len(arriving[block]) == 0 {
			continue
		}
		s := arriving[block][0]
		if looped[block] {
			headers[block] = o.add(Loops, g.Blocks[block].Start, arriving[block]...)
			s = o.leave(headers[block], false)
		} else if len(arriving[block]) > 1 {
			s = o.leave(o.add(Joins, g.Blocks[block].Start, arriving[block]...), false)
		}
		for i, out := range o.cross(block, s) {
			succ := o.succs[block][i]
			if out.Pred = block; g.Forward(block, succ) {
				arriving[succ] = append(arriving[succ], out)
			} else {
				out.Back, out.To = true, headers[succ]
				out.To.In = append(out.To.In, out)
			}
		}
	}
}

func (o *Outline) reach() (reached, looped []bool) {
	reached, looped = make([]bool, len(o.succs)), make([]bool, len(o.succs))
	reached[o.Start] = true
	for _, block := range o.Graph.Order {
		for _, succ := range o.succs[block] {
			if reached[block] {
				reached[succ] = true
				looped[succ] = looped[succ] || !o.Graph.Forward(block, succ)
			}
		}
	}
	return reached, looped
}

// cross continues a stretch through a block, and returns the one that is open towards each successor.
func (o *Outline) cross(block int32, s *Stretch) (out []*Stretch) {
	b, succs := &o.Graph.Blocks[block], o.succs[block]
	for i := b.Start; i < b.End; i++ {
		s.Insts, o.stretchOf[i] = append(s.Insts, i), s
		switch effect, last := o.Effects[i], i == b.End-1; {
		case last && len(succs) == 0 && effect.Call == machine.Ordinary:
			o.add(Calls, i, s)
		case last && len(succs) == 0:
			o.add(Returns, i, s)
		case last && len(succs) > 1:
			branch := o.add(Branches, i, s)
			for k := range succs {
				out = append(out, o.leave(branch, k == 0 && o.Insts[i].Flow == arch.Branch))
			}
			return out
		case effect.Call == machine.Ordinary:
			s = o.leave(o.add(Calls, i, s), false)
		case isStore(effect) || effect.Atomic:
			s = o.leave(o.add(Stores, i, s), false)
		}
	}
	if len(succs) == 0 {
		return nil
	}
	return []*Stretch{s}
}

func (o *Outline) add(kind Kind, inst int, in ...*Stretch) *Node {
	n := &Node{Index: len(o.Nodes), Kind: kind, Inst: inst, In: in}
	for _, s := range in {
		s.To = n
	}
	o.Nodes = append(o.Nodes, n)
	return n
}

func (o *Outline) leave(n *Node, taken bool) *Stretch {
	n.Out = append(n.Out, &Stretch{From: n, Taken: taken})
	return n.Out[len(n.Out)-1]
}
