package engine

import (
	"errors"
	"log/slog"
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/probes"
)

// A side is sites of a run that the governor accounts for apart from its entries
// and returns. It is guarded by the run.
type side struct {
	member *governor.Member // nil if there are no such sites, and once the run has closed
	rests  bool             // the governor wants them off
	wakeAt time.Duration
}

// observe charges what the sites have spent in all, and reports whether the governor has changed its mind.
func (s *side) observe(g *governor.Governor, spent time.Duration, wake func(time.Duration), now time.Time) (changed bool) {
	if s.member == nil {
		return false
	}
	mode, wakeAt := g.Observe(s.member, spent, false, now)
	if wakeAt != s.wakeAt {
		s.wakeAt = wakeAt
		wake(wakeAt)
	}
	rested := s.rests
	s.rests = mode != governor.Armed
	return s.rests != rested
}

func (s *side) leave(g *governor.Governor) {
	if s.member != nil {
		g.Leave(s.member)
		s.member = nil
	}
}

// followKeepers arms or disarms the keepers as the governor says, and reports
// whether it did either. Keepers run at every call of a function, however rare
// its probed line is. Without them the line is still hit, and only values are missing.
func (r *run) followKeepers() (acted bool) {
	r.mu.Lock()
	wanted := r.keepers.member != nil && !r.keepers.rests
	r.mu.Unlock()
	switch {
	case wanted == r.keeping:
		return false
	case wanted:
		r.armKeepers()
	default:
		r.keeping = false
		r.takeSlotAndDetach(r.kernel.DisarmKeepers)
	}
	return true
}

// armKeepers gives them up for good if they cannot be attached, since that must not cost the run its hits.
func (r *run) armKeepers() {
	err := r.attach(r.kernel.ArmKeepers)
	if r.keeping = err == nil; err == nil || errors.Is(err, bpf.ErrLapsed) {
		return
	}
	if _, refused := errors.AsType[*probes.Refusal](err); refused || errors.Is(err, errEnded) {
		r.abort(err) // which is about the process, and holds for every site
		return
	}
	slog.Warn("a probe goes on without the traps that keep values", "probe", r.probe.ID, "pid", r.process.PID, "error", err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepers.leave(r.engine.governor)
}
