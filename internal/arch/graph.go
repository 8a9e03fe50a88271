package arch

import "slices"

// Graph is a function's basic blocks.
type Graph struct {
	Blocks  []Block
	BlockOf []int32 // by instruction
	// Order lists the blocks so that only the edges that close a loop go backwards.
	Order []int32
}

// Block is the instructions [Start, End), which run together.
type Block struct {
	Start, End   int
	Succs, Preds []int32
	// Dominator is the last block that every path to this one passes, or -1.
	Dominator int32
	rank      int
}

// NewGraph links n instructions. successors gives those that may follow one,
// and whether it simply goes on to the next.
func NewGraph(n int, successors func(i int) (to []int, plain bool)) *Graph {
	leader := make([]bool, n+1)
	leader[0] = true
	for i := range n {
		if to, plain := successors(i); !plain {
			leader[i+1] = true
			for _, j := range to {
				leader[j] = true
			}
		}
	}
	g := &Graph{BlockOf: make([]int32, n)}
	for i := range n {
		if leader[i] {
			g.Blocks = append(g.Blocks, Block{Start: i})
		}
		g.BlockOf[i] = int32(len(g.Blocks) - 1)
		g.Blocks[len(g.Blocks)-1].End = i + 1
	}
	for b := range g.Blocks {
		block := &g.Blocks[b]
		to, plain := successors(block.End - 1)
		if plain && block.End < n {
			to = []int{block.End}
		}
		for _, i := range to {
			s := g.BlockOf[i]
			block.Succs = append(block.Succs, s)
			g.Blocks[s].Preds = append(g.Blocks[s].Preds, int32(b))
		}
	}
	g.sort()
	g.findDominators()
	return g
}

// sort finds the reverse postorder. Blocks that the entry does not lead to,
// such as the way out after a recover, are roots too.
func (g *Graph) sort() {
	type visit struct {
		block int32
		next  int
	}
	seen := make([]bool, len(g.Blocks))
	for root := range g.Blocks {
		if seen[root] {
			continue
		}
		seen[root] = true
		for stack := []visit{{block: int32(root)}}; len(stack) > 0; {
			v := &stack[len(stack)-1]
			succs := g.Blocks[v.block].Succs
			if v.next == len(succs) {
				g.Order, stack = append(g.Order, v.block), stack[:len(stack)-1]
				continue
			}
			s := succs[v.next]
			if v.next++; !seen[s] {
				seen[s], stack = true, append(stack, visit{block: s})
			}
		}
	}
	slices.Reverse(g.Order)
	for rank, b := range g.Order {
		g.Blocks[b].rank = rank
	}
}

// Rank returns a block's place in Order.
func (g *Graph) Rank(block int32) int { return g.Blocks[block].rank }

// Forward reports whether an edge does not close a loop.
func (g *Graph) Forward(from, to int32) bool { return g.Rank(from) < g.Rank(to) }

// Reach returns the blocks that can be entered from the given ones, themselves
// included, without going on from a block that stop marks.
func (g *Graph) Reach(from []int32, stop func(block int32) bool) []bool {
	reached := make([]bool, len(g.Blocks))
	for work := slices.Clone(from); len(work) > 0; {
		b := work[len(work)-1]
		if work = work[:len(work)-1]; reached[b] {
			continue
		}
		if reached[b] = true; !stop(b) {
			work = append(work, g.Blocks[b].Succs...)
		}
	}
	return reached
}

// Dominates reports whether every path from the entry to block b passes a, which may be b itself.
func (g *Graph) Dominates(a, b int32) bool {
	for b >= 0 && g.Rank(b) > g.Rank(a) {
		b = g.Blocks[b].Dominator
	}
	return a == b
}

// findDominators follows Cooper, Harvey and Kennedy: a block's dominator is
// where the chains of dominators from its predecessors meet.
func (g *Graph) findDominators() {
	for b := range g.Blocks {
		g.Blocks[b].Dominator = -1
	}
	for changed := true; changed; {
		changed = false
		for _, b := range g.Order[g.Rank(0)+1:] {
			meet := int32(-1)
			for _, p := range g.Blocks[b].Preds {
				if !g.Reachable(p) {
					continue
				}
				for meet >= 0 && meet != p {
					if g.Rank(meet) > g.Rank(p) {
						meet = g.Blocks[meet].Dominator
					} else {
						p = g.Blocks[p].Dominator
					}
				}
				meet = p
			}
			changed = changed || g.Blocks[b].Dominator != meet
			g.Blocks[b].Dominator = meet
		}
	}
}

// Reachable reports whether the entry leads to a block.
func (g *Graph) Reachable(b int32) bool { return b == 0 || g.Blocks[b].Dominator >= 0 }
