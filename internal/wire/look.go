package wire

import (
	"time"

	"github.com/borescope/borescope/probes"
)

// Look asks an agent to read one process of the Request's build. One of Eval and Goroutines is set.
type Look struct {
	PID  int           `json:"pid"`
	Wait time.Duration `json:"wait"` // after which nobody will take the answer

	Eval       *probes.EvalRequest       `json:"eval,omitempty"`
	Goroutines *probes.GoroutinesRequest `json:"goroutines,omitempty"`
}

// Target returns that of the question.
func (l *Look) Target() *probes.Target {
	if l.Eval != nil {
		return &l.Eval.Target
	}
	if l.Goroutines != nil {
		return &l.Goroutines.Target
	}
	return new(probes.Target)
}
