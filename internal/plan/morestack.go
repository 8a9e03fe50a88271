package plan

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/probes"
)

var lostToMorestack = probes.Note{Code: probes.OptimizedOut, Reason: "the function uses none of its arguments, so they were lost when its stack grew or it was preempted"}

// resumeRegister is the one that runtime.gogo jumps through, by DWARF's number: BX and R6.
var resumeRegister = map[string]int{"amd64": 3, "arm64": 6}

// guardRegisters withholds the arguments in registers from the hits that have
// lost them. A function that uses none does not save them around morestack,
// and the entry site comes after that. The runtime then resumes the function
// through a register, which still holds that address at the site.
func (c *compiler) guardRegisters(v *view, p point) {
	resume := c.resumesWithoutArguments(p.Func)
	if resume == 0 {
		return
	}
	reg, _ := c.arch.Numbered(resumeRegister[c.Binary.Arch])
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

// resumesWithoutArguments returns where morestack returns to, if no register is
// loaded there before the function starts again, and otherwise 0.
func (c *compiler) resumesWithoutArguments(fn *gobin.Func) uint64 {
	insts, _ := c.Binary.Decode(fn) // without them there is no site
	for i, in := range slices.Backward(insts) {
		if in.Flow != gobin.Call {
			continue
		}
		if callee := c.Binary.FuncAt(in.Target); callee == nil || !strings.HasPrefix(callee.Name, "runtime.morestack") {
			continue
		}
		next := slices.IndexFunc(insts[i+1:], func(in gobin.Inst) bool { return in.Class != code.Nop })
		if next >= 0 && insts[i+1+next].Flow == gobin.Jump {
			return insts[i+1].PC
		}
		break
	}
	return 0
}
