package builds

import (
	"errors"

	"github.com/borescope/borescope/internal/look"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/wire"
)

// Look reads a process that runs the build. It needs no catalog, and makes none.
func (b *Build) Look(question *wire.Look, o look.Options) (reply wire.Reply, err error) {
	r, err := b.open()
	if err != nil {
		return reply, err
	}
	defer r.release()
	defer r.warm()()
	defer r.keepFor(keepAfterProbe)
	o.Plan = plan.Options{Redact: b.cache.options.Redact, Display: b.cache.options.Display, Source: b.Source()}
	o.Plans = &r.frames
	err = Guard(func() error {
		p, err := look.Open(question.PID, r.bin, o)
		switch {
		case err != nil:
		case question.Eval != nil:
			reply.Values, reply.Warnings, err = p.Eval(question.Eval.Expressions, question.Eval.Limits)
		case question.Goroutines != nil:
			reply.Goroutines, err = p.Goroutines(question.Goroutines)
		default:
			err = errors.New("this agent is too old to understand the request")
		}
		if err == nil {
			err = r.bin.Err()
		}
		return err
	})
	return reply, err
}
