package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Probe is all the expressions of a probe. A part that it lacks is nil.
type Probe struct {
	When    *Expr
	Watches []*Expr
	Log     *Template

	Value, By *Expr // of a metric
	Within    *Expr // the condition on the outer function
}

// ParseProbe parses a probe's expressions.
func ParseProbe(spec probes.Spec) (*Probe, *probes.Refusal) {
	var p Probe
	var err error
	metric := *cmp.Or(spec.Metric, new(probes.Metric))
	for _, optional := range []struct {
		field, text string
		parsed      **Expr
	}{
		{"when", spec.When, &p.When}, {"metric.value", metric.Value, &p.Value}, {"metric.by", metric.By, &p.By},
		{"within.when", cmp.Or(spec.Within, new(probes.Within)).When, &p.Within},
	} {
		if strings.TrimSpace(optional.text) == "" {
			continue
		}
		if *optional.parsed, err = Parse(optional.field, optional.text); err != nil {
			return nil, Refusal(err)
		}
	}
	if len(spec.Watch) > MaxCount {
		return nil, Refusal(&Error{"watch", 1, fmt.Sprintf("there are %d watches, and the limit is %d", len(spec.Watch), MaxCount)})
	}
	for i, text := range spec.Watch {
		e, err := Parse(fmt.Sprintf("watch[%d]", i), text)
		if err != nil {
			return nil, Refusal(err)
		}
		p.Watches = append(p.Watches, e)
	}
	if spec.Log != "" {
		if p.Log, err = ParseTemplate("log", spec.Log); err != nil {
			return nil, Refusal(err)
		}
	}
	return &p, nil
}

// Check refuses a probe whose expressions do not parse.
func Check(spec probes.Spec) *probes.Refusal {
	_, refusal := ParseProbe(spec)
	return refusal
}

// Refusal turns a mistake into the API's answer.
func Refusal(err error) *probes.Refusal {
	r := &probes.Refusal{Code: probes.BadExpression, Detail: err.Error()}
	if e, ok := errors.AsType[*Error](err); ok {
		r.Field, r.Column = e.Field, e.Column
	}
	return r
}
