package code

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
	rank         int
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

// Before returns those of the marked blocks from which block can be reached
// without going round a loop, and whether it can also be reached past them all.
func (g *Graph) Before(block int32, marked []int32) (before []int32, bypassed bool) {
	if len(marked) == 0 {
		return nil, true
	}
	lowest := g.Rank(slices.MinFunc(marked, func(a, b int32) int { return g.Rank(a) - g.Rank(b) }))
	seen := map[int32]bool{}
	for work := []int32{block}; len(work) > 0; {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		for _, p := range g.Blocks[b].Preds {
			if seen[p] || !g.Forward(p, b) {
				continue
			}
			switch seen[p] = true; {
			case slices.Contains(marked, p):
				before = append(before, p)
			case g.Rank(p) < lowest:
				bypassed = true
			default:
				work = append(work, p)
			}
		}
	}
	return before, bypassed
}
