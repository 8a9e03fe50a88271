package look

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// A taking is a call of Lock or RLock. Its code does not tell which lock it is of.
type taking struct {
	functions []string // that are open at it, inlined ones too
	by        call     // the innermost of those outside package sync
	written   writing
}

// takenAt returns the calls of Lock from which a frame's site can be reached without passing an Unlock.
func (c *census) takenAt(f frame) []*taking {
	if !f.searched {
		f.searched, f.takings = true, takings(c.bin, f.site)
	}
	return f.takings
}

func takings(bin *gobin.Binary, at *site) (list []*taking) {
	y, err := bin.Body(at.fn)
	if err != nil {
		return nil
	}
	open := func(inst int) (names []string) {
		for i := range y.Frames(inst) {
			names = append(names, y.FunctionOf(y.Node[i]).Name)
		}
		return names
	}
	unlocks := func(inst int) bool {
		callee := y.Callees[inst]
		return callee != nil && goruntime.Unlocks(callee.Name) || slices.ContainsFunc(open(inst), goruntime.Unlocks)
	}
	next, _ := arch.Search(y.Insts, at.pc)
	for inst, callee := range y.Callees {
		if callee != nil && goruntime.Locks(callee.Name) && reaches(y.Graph, inst, next-1, unlocks) {
			t := &taking{functions: open(inst)}
			frames := bin.Frames(y.Insts[inst].PC)
			if i := slices.IndexFunc(frames, func(f gobin.Frame) bool { return !goruntime.Plumbing(gobin.PackageOf(f.Function)) }); i >= 0 {
				t.by.Frame = frames[i]
			}
			list = append(list, t)
		}
	}
	return list
}

// reaches reports whether control can go on from one instruction to another, and pass none that blocks.
func reaches(graph *arch.Graph, from, to int, blocks func(inst int) bool) bool {
	visited := make([]bool, len(graph.BlockOf))
	for pending := []int{from}; len(pending) > 0; {
		inst := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		var successors []int
		if block := graph.Blocks[graph.BlockOf[inst]]; inst+1 < block.End {
			successors = append(successors, inst+1)
		} else {
			for _, next := range block.Succs {
				successors = append(successors, graph.Blocks[next].Start)
			}
		}
		for _, next := range successors {
			if next == to {
				return true
			}
			if !visited[next] && !blocks(next) {
				visited[next], pending = true, append(pending, next)
			}
		}
	}
	return false
}
