package engine

import (
	"fmt"

	"github.com/borescope/borescope/agent/internal/traced"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/probes"
)

// checkTraced refuses a probe whose code another tool is at work on. For a
// pattern it returns the functions to leave out instead, while any is left.
func checkTraced(p *process, spec *probes.Spec, compiled *plan.Plan) (skipped map[int]bool, err error) {
	if err := checkDebugger(p); err != nil || spec.Allows(probes.AlreadyTraced) {
		return nil, err
	}
	skipped = map[int]bool{}
	for i, f := range compiled.Functions {
		patched, err := p.text.Patched(traced.Span{Offset: f.Offset, Size: f.Size})
		if err != nil {
			return nil, err
		}
		if !patched {
			continue
		}
		if skipped[i] = true; spec.FunctionPattern == "" && spec.On != probes.OnError || len(skipped) == len(compiled.Functions) {
			return nil, &probes.Refusal{
				Code:        probes.AlreadyTraced,
				Detail:      tracedReason(f, p) + `; stop that tool, or allow "already_traced" to share the function with it`,
				Suggestions: []string{`allow: ["already_traced"]`},
			}
		}
	}
	return skipped, nil
}

func tracedReason(f plan.Function, p *process) string {
	return fmt.Sprintf("%s holds another tool's uprobe in process %d", f.Name, p.PID)
}

func checkDebugger(p *process) error {
	debugger, err := p.text.Debugger()
	if err != nil || debugger == 0 {
		return err
	}
	return &probes.Refusal{
		Code: probes.AlreadyTraced,
		Detail: fmt.Sprintf(
			"a debugger (pid %d) holds process %d by ptrace, and a probe would erase its breakpoints; detach it first", debugger, p.PID),
		Suggestions: []string{fmt.Sprintf("again once process %d has detached", debugger)},
	}
}
