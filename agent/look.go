package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/borescope/borescope/agent/internal/engine"
	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// aloneTime bounds a look that no server waits for.
const aloneTime = 5 * time.Minute

// Eval reads expressions in the process that the target's pid names, with no
// server. It attaches nothing. Config's servers, selectors and spool do not apply.
func Eval(ctx context.Context, config Config, req probes.EvalRequest) (probes.Evaluation, error) {
	all := gather.NewValues(req.Expressions)
	from, reply, err := lookAlone(ctx, config, &wire.Look{Eval: &req})
	if err != nil {
		return probes.Evaluation{}, err
	}
	all.Add(from, reply.Values)
	gather.Warn(&all.Look, reply.Warnings...)
	return all.Done(), nil
}

// Goroutines is like Eval, for the process's goroutines.
func Goroutines(ctx context.Context, config Config, req probes.GoroutinesRequest) (probes.Goroutines, error) {
	all := gather.NewStacks(req.Examples)
	from, reply, err := lookAlone(ctx, config, &wire.Look{Goroutines: &req})
	if err != nil {
		return probes.Goroutines{}, err
	}
	all.Add(from, reply.Goroutines)
	return all.Done(), nil
}

func lookAlone(ctx context.Context, config Config, question *wire.Look) (probes.Looked, wire.Reply, error) {
	options, err := config.engineOptions()
	if err = cmp.Or(config.Check(), err); err != nil {
		return probes.Looked{}, wire.Reply{}, err
	}
	question.PID, question.Wait = question.Target().PID, aloneTime
	from, reply, err := engine.LookAlone(ctx, options, question)
	from.Host = config.Name
	return from, reply, err
}
