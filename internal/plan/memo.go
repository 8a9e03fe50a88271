package plan

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/flow"
)

// Memo is what is known of the function that was last planned in. Sites are
// written a function at a time, so one is enough.
type Memo struct {
	fn   *gobin.Func
	flow *flow.Func
	// By site, as debug info lists them and where they really are.
	listed, variables map[gobin.LineSite][]gobin.Variable
	sites             map[gobin.Frame][]gobin.LineSite
}

// flow returns the analysis of a function that has a site.
func (c *compiler) flow(fn *gobin.Func) *flow.Func {
	if c.memo.fn != fn {
		analysis, err := flow.Of(c.Binary, fn)
		if err != nil {
			panic(err) // it has been decoded before
		}
		*c.memo = Memo{fn, analysis, map[gobin.LineSite][]gobin.Variable{}, map[gobin.LineSite][]gobin.Variable{}, map[gobin.Frame][]gobin.LineSite{}}
	}
	return c.memo.flow
}
