package engine

import (
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/vm"
)

// A recording has a trap on every line, and every call of the function pays for them all. So a run that
// records is armed only while its rate allows it another call, and then until that call has ended.
const (
	// A faster rate than this leaves no time to disarm in.
	maxPacedRate = 10
	// pacedWake is how much an armed run may spend before it is seen whether it has had its call.
	pacedWake = 200 * time.Microsecond
	// A rest is this part of the time between two tokens, since arming takes a while too.
	restShare = 0.75
	// ringDelay is longer than a record takes to be read.
	ringDelay = 400 * time.Millisecond
)

// pacing is guarded by the run.
type pacing struct {
	limited  uint64    // hits that the rate had left out when the run last went to rest
	captured uint64    // calls when it was last observed
	openAt   time.Time // when one was last known to be open
}

// pace rests a recording whose rate is spent. It reports whether the goroutines
// of a call that has ended are still waited for. The run is locked.
func (r *run) pace(now time.Time) (lingering bool) {
	if r.plan.Recording == nil {
		return false
	}
	c, p := r.meter.counters, &r.pacing
	if rate := r.probe.Limits.Rate; rate <= maxPacedRate && c.RateLimited > p.limited {
		r.engine.governor.Rest(r.member, time.Duration(restShare*min(1/rate, time.Hour.Seconds())*float64(time.Second)), now)
	}
	if c.Open > 0 || c.Captured > p.captured {
		p.openAt = now
	}
	p.limited, p.captured = c.RateLimited, c.Captured
	return c.Marks > 0 && now.Sub(p.openAt) < record.Linger
}

// pacedWakeAt brings the governor's next look forward, for a recording that takes the first call that comes.
func (r *run) pacedWakeAt(mode governor.Mode, wakeAt time.Duration) time.Duration {
	takesAny := r.plan.Recording != nil && r.probe.When == "" && r.probe.Within == nil && r.probe.Limits.Rate <= maxPacedRate
	if !takesAny || mode != governor.Armed || wakeAt == governor.Never {
		return wakeAt
	}
	return min(wakeAt, r.meter.counters.CallsSpent()+pacedWake)
}

// takeOfRecording is take for a run that records. It reports whether a recording is complete. The lock is held.
func (rs *records) takeOfRecording(s *source, rec bpf.Record) (taken, complete bool) {
	room := rs.backlog.Admits(&s.Source)
	if rec.Kind == vm.KindEntry && !room {
		return false, false // and without its entry the recording comes to nothing
	}
	rs.assemble(s, func() []*record.Recording {
		if done := s.assembler.Add(rec.Data, room, time.Now()); done != nil {
			complete = true
			return []*record.Recording{done}
		}
		return nil
	})
	return true, complete
}

// assemble charges a source for what its assembler comes to hold, and puts the recordings that it gives in line.
func (rs *records) assemble(s *source, work func() []*record.Recording) {
	before := s.assembler.Bytes()
	done := work()
	rs.backlog.Hold(&s.Source, int64(s.assembler.Bytes()-before))
	for _, recording := range done {
		rs.backlog.AddGathered(&s.Source, recording)
	}
}

// withAssembler does nothing for a run that does not record.
func (rs *records) withAssembler(r *run, work func(*record.Assembler) []*record.Recording) {
	if r.plan.Recording == nil {
		return
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if s := rs.runs[r.kernel.ID()]; s != nil {
		rs.assemble(s, func() []*record.Recording { return work(s.assembler) })
	}
}

// expireRecordings ends those that have waited long enough.
func (r *run) expireRecordings() {
	r.engine.records.withAssembler(r, func(as *record.Assembler) []*record.Recording { return as.Expire(time.Now()) })
}

// cutRecordings says that the traps are about to go. A call that is held says nothing when it is abandoned,
// so its steps are let go of in a while, unless it is watched as overdue: that ends with giveUpRecording.
func (r *run) cutRecordings() {
	r.engine.records.withAssembler(r, func(as *record.Assembler) []*record.Recording {
		now := time.Now()
		if as.Disarmed(now); !r.plan.Timed {
			as.GiveUp(func(uint64) bool { return true }, now.Add(ringDelay))
		}
		return nil
	})
}

func (r *run) giveUpRecording(call uint64) {
	r.engine.records.withAssembler(r, func(as *record.Assembler) []*record.Recording {
		as.GiveUp(func(other uint64) bool { return other == call }, time.Now().Add(ringDelay))
		return nil
	})
}
