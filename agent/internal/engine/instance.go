package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// An instance that failed for a reason that may pass, such as a debugger, is
// tried again this often.
const retryEvery = 3 * time.Second

// An instance is one revision of a probe in one process. It has a goroutine,
// since compiling, attaching and detaching are all slow.
type instance struct {
	engine  *Engine
	probe   *probe
	process *process
	build   *builds.Build
	tally   *tally
	lineage *lineage
	recheck signal // the build has changed
	// replaced is closed once there is a newer instance. This one then starts
	// nothing, and its runs go on until the newer one takes over.
	replaced chan struct{}

	// Guarded by the engine.
	status wire.Instance
	runs   []*run
}

// startInstance replaces the process's instance of a probe, or gives it its first. The engine is locked.
func (e *Engine) startInstance(p *probe, process *process) {
	in := &instance{
		engine: e, probe: p, process: process, build: process.file.Build, tally: e.tallyOf(p.ID),
		recheck: newSignal(), replaced: make(chan struct{}),
		status: wire.Instance{InstanceKey: wire.InstanceKey{Probe: p.ID, PID: process.PID}, Revision: p.Revision, State: probes.Pending},
	}
	if old := process.instances[p.ID]; old != nil {
		in.lineage = old.lineage
		close(old.replaced)
	} else {
		in.lineage = newLineage()
	}
	in.tally.instances[in] = struct{}{}
	process.instances[p.ID] = in
	process.users.Go(func() { in.live(in.lineage.ctx) })
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// live keeps the instance attached, or says why it is not, until it is removed or replaced.
func (in *instance) live(ctx context.Context) {
	defer func() {
		in.engine.mu.Lock()
		defer in.engine.mu.Unlock()
		delete(in.tally.instances, in)
		in.engine.changed.raise()
	}()
	for wait := retryEvery; ctx.Err() == nil && !isClosed(in.replaced); {
		err := in.try(ctx)
		if err == nil {
			continue
		}
		in.retireEarlier()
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
		case <-in.replaced:
		case <-in.recheck:
		}
	}
}

// An attempt is an instance while it has a plan. An error in one of its runs ends them all.
type attempt struct {
	*instance
	plan    *builds.Plan
	skipped map[int]bool // of the plan's functions

	covering   int // how many of the plan's groups its coverage counts
	splitLimit *rate.Limiter
	// The last that were installed, with which the next shares its limits. Guarded by the lineage's handing.
	sibling       *bpf.Instance
	siblingMember *governor.Member

	ctx     context.Context
	abort   context.CancelCauseFunc
	running sync.WaitGroup
}

// try runs one plan until the instance is removed or replaced, or fails.
func (in *instance) try(ctx context.Context) error {
	plan, err := in.build.Plan(&in.probe.Probe)
	if err != nil {
		return err
	}
	defer plan.Release()
	skipped, err := checkTraced(in.process, &in.probe.Spec, plan.Plan)
	if err != nil {
		return err
	}
	a := &attempt{instance: in, plan: plan, skipped: skipped, splitLimit: newSplitLimit()}
	a.ctx, a.abort = context.WithCancelCause(ctx)
	defer a.abort(nil)
	a.takeOver(func() ([]*run, []part) { return a.inCharge(), a.firstParts() })
	a.running.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(a.ctx)
}

// setActive says that the attempt is attached.
func (a *attempt) setActive() {
	if len(a.skipped) == 0 {
		a.setStatus(probes.Active, "", "")
		return
	}
	reason := fmt.Sprintf("another tool's uprobes are in %d of the functions, which are left out", len(a.skipped))
	a.setStatus(probes.Active, probes.AlreadyTraced, reason)
}

func (in *instance) fail(err error) {
	code := probes.AttachFailed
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
