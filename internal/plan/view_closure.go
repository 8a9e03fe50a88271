package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
)

// A closure is a closure's object as its entry sees it.
type closure struct {
	gobin.Closure
	address []eval.Piece
}

func (c *compiler) closureAt(p point) closure {
	if c.closureOf != p.Func {
		c.closureOf, c.closure = p.Func, c.Binary.Closure(p.Func)
	}
	return closure{c.closure, eval.Words(c.arch.Context)}
}

func (o closure) dict() *eval.Variable {
	if o.Dict == 0 {
		return nil
	}
	return &eval.Variable{Type: eval.Uintptr, Pieces: o.address, Hops: []int64{o.Dict}}
}

// complete adds the captured variables that DWARF does not list, and the real types of all.
func (o closure) complete(v *view) {
	listed := slices.Concat(v.lists[capture.Args], v.lists[capture.Locals])
	for _, f := range o.Copies {
		if !slices.ContainsFunc(listed, func(v eval.Variable) bool { return v.Name == f.Name }) {
			v.lists[capture.Locals] = append(v.lists[capture.Locals], eval.Variable{
				Name: f.Name, Type: f.Type, Pieces: o.address, Hops: []int64{f.Offset},
			})
		}
	}
	for i, local := range v.lists[capture.Locals] {
		if local.RealType == nil {
			v.lists[capture.Locals][i].RealType = realType(v.dict, o.DictIndex(local.Name, local.Type))
		}
	}
}
