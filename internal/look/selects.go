package look

import (
	"go/ast"
	"slices"

	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// cases returns what may be the channels of the select that a goroutine waits in, as
// the runtime has them. Only the source says how many there are, so more may follow.
func (c *census) cases(s *sighting, frames []frame) (channels []uint64) {
	i := slices.IndexFunc(frames, func(f frame) bool { return f.fn.Name == goruntime.Select })
	if i < 0 || len(s.channels) == 0 {
		return nil
	}
	array, ok := c.firstArgument(s, frames[i])
	for ok && len(channels) < maxCases {
		var channel uint64
		if channel, ok = s.word(array + uint64(len(channels))*goruntime.CaseBytes); ok {
			channels = append(channels, channel)
		}
	}
	return channels
}

// asSelected names the channels of a select as its cases have them.
func (n *namer) asSelected(x *exhibit) {
	unnamed := func(o object) bool { return n.names[o].text == "" }
	if len(x.cases) == 0 || !slices.ContainsFunc(x.objects, unnamed) {
		return
	}
	written := x.shape.written.once(n, x.shape.shown[0], casesOn)
	if len(written) > len(x.cases) {
		return
	}
	// The cases must be just the channels that the goroutine is queued on, and nil ones.
	var queued []object
	for _, channel := range x.cases[:len(written)] {
		queued = append(queued, object{probes.WaitChannel, channel})
	}
	if slices.ContainsFunc(x.objects, func(o object) bool { return !slices.Contains(queued, o) }) ||
		slices.ContainsFunc(queued, func(o object) bool { return o.addr != 0 && !slices.Contains(x.objects, o) }) {
		return
	}
	for i, o := range queued {
		if o.addr != 0 && unnamed(o) && written[i] != "" {
			n.names[o] = name{text: written[i]}
		}
	}
}

// casesOn returns the channels of the one select on a line, in the order that the compiler
// gives them to the runtime: the sends, and then the receives from the last to the first.
func casesOn(nodes []ast.Node) []ast.Expr {
	var selects []*ast.SelectStmt
	for _, node := range nodes {
		if s, ok := node.(*ast.SelectStmt); ok {
			selects = append(selects, s)
		}
	}
	if len(selects) != 1 {
		return nil
	}
	var sends, receives []ast.Expr
	for _, clause := range selects[0].Body.List {
		var received ast.Expr
		switch comm := clause.(*ast.CommClause).Comm.(type) {
		case *ast.SendStmt:
			sends = append(sends, comm.Chan)
		case *ast.ExprStmt:
			received = comm.X
		case *ast.AssignStmt:
			received = comm.Rhs[0]
		}
		if arrow, ok := ast.Unparen(received).(*ast.UnaryExpr); ok {
			receives = append(receives, arrow.X)
		}
	}
	slices.Reverse(receives)
	return append(sends, receives...)
}
