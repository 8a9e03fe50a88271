package goruntime

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// A stripped build names neither mheap_ nor heapArena, so both offsets are taken
// from the code of spanOf, which findObject starts with. It is a chain of three
// loads, each through the last:
//
//	MOVQ mheap_+65952(SB), SI
//	MOVQ (SI)(DX*8), DX
//	MOVQ 1064960(DX)(DI*8), DX
const (
	chainLoads = 3
	chainInsts = 64 // it is over within so many instructions of the entry
)

func arenasByCode(bin *gobin.Binary) (arenas uint64, spans int64, found bool) {
	for _, f := range bin.FuncsNamed("runtime.findObject") {
		if offsets := chainOfLoads(bin, f); offsets != nil {
			return uint64(offsets[0]), offsets[2], true
		}
	}
	return 0, 0, false
}

// chainOfLoads returns the constant in each address of the chain, or nil.
func chainOfLoads(bin *gobin.Binary, f *gobin.Func) []int64 {
	insts, err := bin.Decode(f)
	if err != nil {
		return nil
	}
	pool := term.NewPool()
	first := chain{pool: pool, through: pool.Raw(term.Bias, 0)}
	for place := range first.places {
		first.places[place] = pool.Raw(term.Entry, int64(place))
	}
	// Each instruction is run once, on the first path that reaches it.
	seen := make([]bool, min(len(insts), chainInsts))
	for paths := []chain{first}; len(paths) > 0; paths = paths[1:] {
		c := paths[0]
		if c.inst >= len(seen) || seen[c.inst] {
			continue
		}
		in := &insts[c.inst]
		seen[c.inst] = true
		if bin.CPU.Execute(pool, in, &c); c.loads == chainLoads {
			return c.offsets[:]
		}
		if c.inst++; in.Flow == arch.Next || in.Flow == arch.Branch {
			paths = append(paths, c)
		}
		if target, ok := arch.Search(insts, in.Target); ok && (in.Flow == arch.Jump || in.Flow == arch.Branch) {
			c.inst = target
			paths = append(paths, c)
		}
	}
	return nil
}

// A chain is the state of one path through the code. It is an arch.State.
type chain struct {
	pool   *term.Pool
	inst   int
	places [arch.Places]term.ID

	through term.ID // what the next load's address has in it
	loads   int
	offsets [chainLoads]int64
}

func (c *chain) Get(p arch.Place) term.ID      { return c.places[p] }
func (c *chain) Store(term.ID, int64, term.ID) {}

func (c *chain) Set(p arch.Place, v term.ID) { c.places[p] = v }

func (c *chain) Load(addr term.ID, size int64) term.ID {
	sum := c.pool.At(addr)
	if size != WordBytes || sum.Op != term.Sum || !slices.Contains(sum.Args, c.through) || c.loads == chainLoads {
		return term.Unknown
	}
	c.offsets[c.loads], c.through = sum.K, c.pool.Raw(term.Made, int64(c.loads))
	c.loads++
	return c.through
}
