package look

import (
	"errors"
	"strings"

	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/probes"
)

var evalAdvice = strings.NewReplacer(
	"watch it", "evaluate it by itself", "watch this one", "evaluate this one by itself",
	"the snapshot", "the answer", "the hit", "the reading",
)

// Eval returns the present values of expressions. Its error is a *probes.Refusal if one of them is at fault.
func (p *Process) Eval(expressions []string, limits probes.Limits) ([]probes.Value, []probes.Note, error) {
	program, err := plan.Expressions(p.bin, expressions, limits, p.options.Plan)
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		p.suggestPackages(refusal)
	}
	if err != nil {
		return nil, nil, err
	}
	for range attempts {
		if err := p.pace(); err != nil {
			return nil, nil, err
		}
		before := p.collections()
		data, err := p.run(program, 0, p.memory)
		if err != nil {
			return nil, nil, err
		}
		if p.collections() == before && p.memory.err == nil {
			values, err := decode(program, data, evalAdvice)
			return values, program.Warnings, err
		}
	}
	why := note(probes.Unreadable, "a collection ended during each of %d readings, and may have freed what they led to", attempts)
	values := make([]probes.Value, len(expressions))
	for i := range values {
		values[i] = probes.Value{Name: program.Watches[i], Unavailable: &why}
	}
	return values, program.Warnings, p.memory.err
}

// suggestPackages helps with a variable of the program that was named without its package.
func (p *Process) suggestPackages(refusal *probes.Refusal) {
	const most = 5
	if refusal.Code != probes.BadExpression {
		return
	}
	var found []string
	for _, g := range p.options.Plans.globalsOf(p.bin).own {
		if meant := strings.Contains(refusal.Detail, " "+g.Name+" here"); meant && !p.forbidden(g.Package) && len(found) < most {
			found = append(found, g.path)
		}
	}
	if len(found) > 0 {
		detail, _, _ := strings.Cut(refusal.Detail, "; did you mean")
		refusal.Detail, refusal.Suggestions = detail+"; did you mean "+found[0]+"?", found
	}
}

func (p *Process) forbidden(pkg string) bool { return p.options.Plan.Redact.Package(pkg) }
