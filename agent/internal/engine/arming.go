package engine

import (
	"errors"
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
)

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
	open := r.pace(now) || r.meter.counters.Open > 0 || r.opening
	mode, wakeAt := r.engine.governor.Observe(r.member, r.meter.counters.CallsSpent(), open, now)
	if wakeAt = r.pacedWakeAt(mode, wakeAt); wakeAt != r.wakeAt {
		r.wakeAt = wakeAt
		r.kernel.WakeAt(wakeAt)
	}
	if r.resting() {
		r.restedAt = now
	}
	changed := r.keepers.observe(r.engine.governor, r.meter.counters.KeeperSpent, r.kernel.WakeKeepersAt, now)
	if changed || mode != r.mode {
		r.mode = mode
		r.switched.raise()
		r.engine.rested.raise()
	}
}

// follow attaches and detaches as the governor says, until the attempt ends, or
// the run is retired and has seen its open calls end.
func (r *run) follow(attached governor.Mode) error {
	retired := r.retired // nil once that has been acted on
	for r.ctx.Err() == nil {
		if r.plan.Stale() {
			r.engine.renewInstance(r.instance)
		}
		if !r.kernel.Lapsed().IsZero() {
			r.endSurvey()
			r.disarm(r.kernel.Disarm) // which abandons the calls whose ends may have been missed
			r.detaching.Wait()
			attached, r.keeping = governor.Disarmed, false
		}
		if isClosed(retired) {
			retired = nil
			r.drain(attached)
		}
		r.mu.Lock()
		mode := r.mode
		r.mu.Unlock()
		if mode != attached && attached == governor.Armed && retired != nil {
			if r.split(); isClosed(retired) {
				continue
			}
		}
		if mode != attached {
			if err := r.enter(mode); errors.Is(err, bpf.ErrLapsed) {
				mode, r.keeping = governor.Disarmed, false // a failed attach leaves no trap
			} else if err != nil {
				return err
			}
			attached = mode
			continue
		}
		if retired == nil && mode == governor.Disarmed {
			break
		}
		if r.followKeepers() {
			continue
		}
		select {
		case <-r.ctx.Done():
		case <-r.switched:
		case <-r.recheck:
		case <-retired:
		case <-r.survey.over:
			r.engine.governor.EndSurvey(r.member, time.Now())
			r.observe()
			if !r.pairs {
				r.endSurvey()()
			}
		}
	}
	return nil
}

// drain has the governor keep a retired run's return sites for as long as it has open calls.
func (r *run) drain(attached governor.Mode) {
	setOpening := func(opening bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.opening = opening
	}
	if attached == governor.Armed && r.pairs {
		setOpening(true)
		r.disarm(func() {
			r.kernel.DisarmEntries() // which waits for the hits that are under way
			setOpening(false)
			r.observe()
		})
	}
	r.engine.governor.Retire(r.member)
	r.observe()
}

// enter attaches and detaches what a mode needs.
//
// A probe that pairs calls is surveyed with its entry sites alone, unarmed, which
// may be a tenth of the cost. Any other has nothing to save, so it is armed for its
// survey, and that goes on for as much of the window as it can.
func (r *run) enter(mode governor.Mode) error {
	switch {
	case mode == governor.Surveying:
		r.prepareSurvey()
		defer r.beginSurvey()
		if r.pairs {
			return r.attach(r.kernel.AttachEntries)
		}
		return r.arm()
	case mode == governor.Armed && r.pairs:
		defer r.endSurvey()()
		return r.arm()
	case mode == governor.Armed:
		return r.arm()
	}
	recordSurvey := r.endSurvey()
	if mode == governor.Draining {
		r.disarm(r.kernel.DisarmEntries)
	} else {
		r.stopHits()
		r.cutRecordings()
		r.watchOverdue()
		r.disarm(r.kernel.DisarmCalls)
	}
	recordSurvey()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meter.closeWindow()
	return nil
}

func (r *run) arm() error {
	return r.attach(func() error {
		err := r.kernel.Arm()
		r.setArmed(err == nil) // not before, since attaching can take longer than a window
		return err
	})
}

// attach calls add, which adds traps, once that is safe. It does nothing if the attempt ends first.
func (r *run) attach(add func() error) error {
	r.detaching.Wait()
	leave := r.engine.awaitAttaching(r.ctx, r.tally)
	if leave == nil {
		return nil
	}
	defer leave()
	if !r.engine.awaitLease(r.ctx) {
		return nil
	}
	if err := checkDebugger(r.process); err != nil {
		return err
	}
	// The kernel knows the process by its pid, which another may have by now.
	if !r.process.Alive() {
		return errEnded
	}
	if err := add(); err != nil {
		return err
	}
	if !r.process.Alive() {
		return errEnded
	}
	return nil
}

var errEnded = errors.New("the process has ended")

func (r *run) stopHits() {
	r.kernel.StopHits()
	r.setArmed(false)
}

func (r *run) disarm(remove func()) {
	r.stopHits()
	r.takeSlotAndDetach(remove)
}

func (r *run) takeSlotAndDetach(remove func()) {
	r.engine.disarming <- struct{}{}
	r.detach(remove, r.engine.disarming)
}

// detach starts to remove traps. They go at once, but the call then blocks
// while the kernel lets go, and the next must not wait for that.
func (r *run) detach(remove func(), slot chan struct{}) {
	r.detaching.Go(func() {
		remove()
		<-slot
	})
}

func (r *run) setArmed(armed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteLapse()
	now := time.Now()
	r.meter.read(r.kernel.Counters(), now)
	r.meter.setArmed(armed, now)
}
