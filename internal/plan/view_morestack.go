package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/probes"
)

var lostToMorestack = probes.Note{
	Code: probes.OptimizedOut, Reason: "the function uses none of its arguments, so they were lost when its stack grew or it was preempted",
}

// guardRegisters withholds the arguments in registers from the hits that have
// lost them. A function that uses none does not save them around morestack,
// and the entry site comes after that. The runtime then resumes the function
// through a register, which still holds that address at the site.
func (c *compiler) guardRegisters(v *view, p point) {
	resume := c.body(p.Func).ResumesWithoutArguments()
	if resume == 0 {
		return
	}
	reg, _ := c.arch.Numbered(c.Binary.CPU.Resume)
	guard := func(variable *eval.Variable) {
		if variable != nil && slices.ContainsFunc(variable.Pieces, func(p eval.Piece) bool { return p.Where == eval.InRegister }) {
			variable.Unless = &eval.Sign{Reg: reg, Addr: resume, Why: lostToMorestack}
		}
	}
	guard(v.dict)
	for i := range v.lists[capture.Args] {
		guard(&v.lists[capture.Args][i])
		guard(v.lists[capture.Args][i].RealType)
	}
}
