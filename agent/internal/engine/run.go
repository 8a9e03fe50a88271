package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/agent/internal/traced"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Attaching and then detaching holds the target's address space locked, and
// copies a page of its text for each site. The governor charges this for it.
const (
	armCost     = 50 * time.Microsecond
	armSiteCost = 10 * time.Microsecond
)

// A run is an instance while one plan of it is installed in the kernel.
type run struct {
	*instance
	plan    *builds.Plan
	kernel  *bpf.Instance
	decoder *record.Decoder // for the goroutine that decodes
	skipped int
	unclaim func()

	switched  signal // the governor wants another mode
	detaching sync.WaitGroup

	mu       sync.Mutex
	member   *governor.Member
	mode     governor.Mode // that the governor wants
	wakeAt   time.Duration
	restedAt time.Time // when it was last seen at rest
	meter    meter
	series   []probes.Series // of a metric probe
}

func (in *instance) install(plan *builds.Plan, skipped map[int]bool) (*run, error) {
	e, limits := in.engine, in.probe.Limits
	skip := func(s vm.Site) bool { return skipped[s.Function] }
	kernel, err := e.kernel.Install(in.process.PID, in.process.Exe, &plan.Program, bpf.InstallOptions{
		Probe: in.probe.ID, Rate: limits.Rate, Burst: limits.Burst, Skip: skip,
		EmulatedCost: e.traps.Emulated, SteppedCost: e.traps.Stepped,
	})
	if err != nil {
		return nil, err
	}
	var sites []traced.Span
	for _, s := range plan.Program.Sites {
		if !skip(s) {
			sites = append(sites, traced.Span{Offset: s.Offset, Size: len(s.Text)})
		}
	}
	r := &run{
		instance: in, plan: plan, kernel: kernel, decoder: record.NewDecoder(&plan.Schema), skipped: len(skipped),
		unclaim: in.process.text.Claim(sites), switched: newSignal(),
	}
	cost := armCost + time.Duration(len(sites))*armSiteCost
	r.member = e.governor.Join(in.process.PID, limits.CPUBudget, cost, r.observe, time.Now())
	r.observe()
	e.records.add(r)
	e.mu.Lock()
	in.run = r
	e.mu.Unlock()
	return r, nil
}

// observe reads the counters and lets the governor act on them. It is called
// when the kernel says that an allowance is spent, and at each tick. It never waits.
func (r *run) observe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.member == nil {
		return
	}
	r.noteLapse()
	now := time.Now()
	r.meter.read(r.kernel.Counters(), now)
	mode, wakeAt := r.engine.governor.Observe(r.member, r.meter.counters.Spent, r.meter.counters.Open > 0, now)
	if wakeAt != r.wakeAt {
		r.wakeAt = wakeAt
		r.kernel.WakeAt(wakeAt)
	}
	if r.resting() {
		r.restedAt = now
	}
	if mode != r.mode {
		r.mode = mode
		r.switched.raise()
		r.engine.rested.raise()
	}
}

// follow attaches and detaches as the governor says.
func (r *run) follow(ctx context.Context) error {
	attached := governor.Disarmed
	for ctx.Err() == nil && !r.plan.Stale() {
		if !r.kernel.Lapsed().IsZero() {
			r.disarm(r.kernel.Disarm) // which abandons the calls whose ends may have been missed
			r.detaching.Wait()
			attached = governor.Disarmed
		}
		r.mu.Lock()
		mode := r.mode
		r.mu.Unlock()
		switch mode {
		case attached:
			select {
			case <-ctx.Done():
			case <-r.switched:
			case <-r.recheck:
			}
		case governor.Armed:
			if err := r.arm(ctx); errors.Is(err, bpf.ErrLapsed) {
				r.setArmed(false)
				mode = governor.Disarmed
			} else if err != nil {
				return err
			}
		case governor.Draining:
			r.disarm(r.kernel.DisarmEntries)
		default:
			r.disarm(r.kernel.Disarm)
		}
		attached = mode
	}
	return nil
}

func (r *run) arm(ctx context.Context) error {
	r.detaching.Wait()
	leave := r.engine.awaitAttaching(ctx, r.tally)
	if leave == nil {
		return nil
	}
	defer leave()
	if !r.engine.awaitLease(ctx) {
		return nil
	}
	if err := checkDebugger(r.process); err != nil {
		return err
	}
	// The kernel knows the process by its pid, which another may have by now.
	if !r.process.Alive() {
		return errEnded
	}
	r.setArmed(true)
	if err := r.kernel.Arm(); err != nil {
		return err
	}
	if !r.process.Alive() {
		return errEnded
	}
	if r.skipped == 0 {
		r.setStatus(probes.Active, "", "")
	} else {
		r.setStatus(probes.Active, probes.AlreadyTraced, fmt.Sprintf("another tool's uprobes are in %d of the functions, which are left out", r.skipped))
	}
	return nil
}

var errEnded = errors.New("the process has ended")

func (r *run) disarm(remove func()) {
	r.engine.disarming <- struct{}{}
	r.detach(remove, r.engine.disarming)
}

// detach starts to remove traps. They go at once, but the call then blocks
// while the kernel lets go, and the next must not wait for that.
func (r *run) detach(remove func(), slot chan struct{}) {
	r.setArmed(false)
	r.detaching.Go(func() {
		remove()
		<-slot
	})
}

// awaitClosing takes a slot to close in. Thousands may be in line, so a probe
// that overspends meanwhile is disarmed out of turn.
func (r *run) awaitClosing() {
	for {
		select {
		case r.engine.closing <- struct{}{}:
			return
		case <-r.switched:
			r.disarm(r.kernel.Disarm)
		}
	}
}

func (r *run) setArmed(armed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteLapse()
	r.meter.setArmed(armed, time.Now())
}

// close detaches, delivers what the kernel had captured, and settles the counts.
func (r *run) close() {
	e := r.engine
	r.awaitClosing()
	r.detach(r.kernel.Close, e.closing)
	r.mu.Lock()
	e.governor.Leave(r.member)
	r.member = nil
	r.mu.Unlock()
	e.rested.raise()

	r.detaching.Wait()
	r.unclaim()
	e.records.remove(r)

	e.mu.Lock()
	defer e.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settleSeries()
	r.meter.settle(r.kernel.Counters())
	r.addTo(&r.tally.past)
	r.addTo(&e.past)
	r.run = nil
}
