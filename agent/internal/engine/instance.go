package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// attachFailed is the code of an instance that failed through no fault of its probe.
const attachFailed probes.Code = "attach_failed"

// An instance that failed for a reason that may pass, such as a debugger, is
// tried again this often.
const retryEvery = 3 * time.Second

// An instance is a probe in one process. It has a goroutine, since compiling,
// attaching and detaching are all slow.
type instance struct {
	engine  *Engine
	probe   *probe
	process *process
	build   *builds.Build
	tally   *tally
	cancel  context.CancelFunc
	recheck signal // the build has changed

	// Guarded by the engine.
	status wire.Instance
	run    *run
}

func newInstance(e *Engine, p *probe, process *process, cancel context.CancelFunc) *instance {
	in := &instance{engine: e, probe: p, process: process, build: process.file.Build, cancel: cancel, recheck: newSignal()}
	in.status = wire.Instance{InstanceKey: wire.InstanceKey{Probe: p.ID, PID: process.PID}, Revision: p.Revision, State: probes.Pending}
	in.tally = e.tallyOf(p.ID)
	in.tally.instances[in] = struct{}{}
	return in
}

// live keeps the instance attached, or says why it is not, until it is removed.
func (in *instance) live(ctx context.Context) {
	defer func() {
		in.engine.mu.Lock()
		defer in.engine.mu.Unlock()
		delete(in.tally.instances, in)
		in.engine.changed.raise()
	}()
	for wait := retryEvery; ctx.Err() == nil; {
		err := in.attempt(ctx)
		if err == nil {
			continue
		}
		var retry <-chan time.Time
		if refusal, ok := errors.AsType[*probes.Refusal](err); !ok {
			retry, wait = time.After(wait), min(2*wait, time.Minute)
		} else if refusal.Code == probes.AlreadyTraced {
			retry = time.After(retryEvery)
		}
		if ctx.Err() == nil && in.engine.alive(in.process) {
			in.fail(err)
		}
		select {
		case <-ctx.Done():
		case <-retry:
		case <-in.recheck:
		}
	}
}

// attempt runs one plan until the instance is removed or the plan goes stale.
func (in *instance) attempt(ctx context.Context) error {
	plan, err := in.build.Plan(&in.probe.Probe)
	if err != nil {
		return err
	}
	defer plan.Release()
	skipped, err := checkTraced(in.process, &in.probe.Spec, plan.Plan)
	if err != nil || ctx.Err() != nil {
		return err
	}
	r, err := in.install(plan, skipped)
	if err != nil {
		return err
	}
	defer r.close()
	return r.follow(ctx)
}

func (in *instance) fail(err error) {
	code := attachFailed
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		code = refusal.Code
	}
	if in.setStatus(probes.Failed, code, err.Error()) {
		slog.Warn("a probe is not attached", "probe", in.probe.ID, "pid", in.process.PID, "code", code, "reason", err)
	}
}

func (in *instance) setStatus(state probes.State, code probes.Code, reason string) (changed bool) {
	in.engine.mu.Lock()
	defer in.engine.mu.Unlock()
	before := in.status
	in.status.State, in.status.Code, in.status.Reason = state, code, reason
	if changed = in.status != before; changed {
		in.engine.changed.raise()
	}
	return changed
}
