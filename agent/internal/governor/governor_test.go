package governor

import (
	"math/rand/v2"
	"testing"
	"time"
)

const (
	step = 100 * time.Microsecond
	ms   = time.Millisecond
)

// A host runs simulated probes on a fake clock. As in the agent, a probe is
// observed when it passes its WakeAt, a little late, and once a second.
type host struct {
	g       *Governor
	start   time.Time
	elapsed time.Duration
	probes  []*probe
	resume  time.Time
}

type probe struct {
	member *Member
	// load is the share of a core that its traps take while it is armed.
	load func(at time.Duration) float64
	// slowCall is how long a call stays open once entries are off.
	slowCall time.Duration

	mode                Mode
	spent, wakeAt       time.Duration
	armed, drainedFrom  time.Duration
	arms                []time.Duration
	returned, abandoned int
	woken               bool
}

func newHost(b Budgets) *host {
	start := time.Unix(1e9, 0)
	return &host{g: New(b, rand.New(rand.NewPCG(1, 2)), start), start: start}
}

func steady(load float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return load }
}

func (h *host) now() time.Time { return h.start.Add(h.elapsed) }

func (h *host) add(pid int, ask float64, load func(time.Duration) float64) *probe {
	p := &probe{load: load, mode: Armed}
	p.member = h.g.Join(pid, ask, 50*time.Microsecond, func() { h.observe(p) }, h.now())
	h.probes = append(h.probes, p)
	h.observe(p)
	return p
}

func (h *host) addAuxiliary(of *probe, load func(time.Duration) float64) *probe {
	p := &probe{load: load, mode: Armed}
	p.member = h.g.JoinAuxiliary(of.member, 50*time.Microsecond, func() { h.observe(p) }, h.now())
	h.probes = append(h.probes, p)
	h.observe(p)
	return p
}

func (h *host) observe(p *probe) {
	was := p.mode
	if !was.resting() {
		p.drainedFrom = h.elapsed
	}
	open := h.elapsed-p.drainedFrom < p.slowCall
	p.mode, p.wakeAt = h.g.Observe(p.member, p.spent, open, h.now())
	switch {
	case was.resting() && !p.mode.resting():
		p.arms = append(p.arms, h.elapsed)
	case was == Draining && p.mode == Disarmed && open:
		p.abandoned++
	case was == Draining && p.mode == Disarmed:
		p.returned++
	}
	if p.mode.resting() && p.mode != was {
		h.resume = h.now()
	}
}

func (h *host) run(d time.Duration) {
	for end := h.elapsed + d; h.elapsed < end; h.elapsed += step {
		for _, p := range h.probes {
			if p.mode == Armed {
				p.armed += step
			}
			if p.mode == Surveying && h.elapsed-p.arms[len(p.arms)-1] > 100*ms {
				h.g.EndSurvey(p.member, h.now())
				h.observe(p)
			}
			if p.mode != Disarmed {
				p.spent += time.Duration(p.load(h.elapsed) * float64(step))
			}
			if p.woken || h.elapsed%time.Second == 0 {
				h.observe(p)
			}
			p.woken = p.spent >= p.wakeAt
		}
		if !h.resume.IsZero() && !h.resume.After(h.now()) {
			h.resume = h.g.Resume(h.now())
		}
	}
}

// percent is the share of a core that probes have taken so far.
func (h *host) percent(probes ...*probe) float64 {
	var spent time.Duration
	for _, p := range probes {
		spent += p.spent
	}
	return 100 * float64(spent) / float64(h.elapsed)
}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s is %.3f, want %v to %v", what, got, low, high)
	}
}

var defaults = Budgets{Process: 1, Max: 10, Host: 25}

func TestHotProbeStaysOnWithinItsBudget(t *testing.T) {
	h := newHost(defaults)
	p := h.add(1, 0, steady(1))
	h.run(time.Second)
	within(t, "the first second's cost", h.percent(p), 2, 3.1)
	h.run(59 * time.Second)
	within(t, "the cost", h.percent(p), 0.9, 1.05)
	within(t, "arms a second", float64(len(p.arms))/60, 1, 4)
}

func TestProbesWithinBudgetAreNeverDisarmed(t *testing.T) {
	h := newHost(defaults)
	h.add(1, 0, steady(0.006))
	h.add(1, 0, steady(0.003))
	for range 50 {
		h.add(2, 0, steady(0))
	}
	h.add(2, 0, func(at time.Duration) float64 { // 15 ms at full tilt, every 2 s
		if at%(2*time.Second) < 15*ms {
			return 1
		}
		return 0
	})
	h.run(20 * time.Second)
	for i, p := range h.probes {
		if p.armed != h.elapsed {
			t.Errorf("probe %d was armed for %v of %v", i, p.armed, h.elapsed)
		}
	}
}

func TestHotProbeDoesNotStarveQuietOnes(t *testing.T) {
	h := newHost(defaults)
	hot, quiet, rare := h.add(1, 0, steady(1)), h.add(1, 0, steady(0.003)), h.add(1, 0, steady(0.00001))
	for range 20 {
		h.add(1, 0, steady(0))
	}
	h.run(30 * time.Second)
	if quiet.armed != h.elapsed || rare.armed != h.elapsed {
		t.Errorf("the quiet probes were armed for %v and %v of %v", quiet.armed, rare.armed, h.elapsed)
	}
	within(t, "the hot probe's cost", h.percent(hot), 0.55, 0.8)
}

func TestManyHotProbesTakeTurns(t *testing.T) {
	h := newHost(defaults)
	for range 100 {
		h.add(1, 0, steady(0.02))
	}
	h.run(time.Second)
	within(t, "the first second's cost", h.percent(h.probes...), 1, 5)
	h.run(89 * time.Second)
	within(t, "the cost", h.percent(h.probes...), 0.8, 1.1)
	arms := 0
	for i, p := range h.probes {
		if arms += len(p.arms); len(p.arms) < 3 {
			t.Errorf("probe %d was armed again %d times", i, len(p.arms))
		}
	}
	within(t, "arms a second", float64(arms)/90, 3, 5)
}

func TestManyProbesComeBackSoonOnceTheLoadHasPassed(t *testing.T) {
	h := newHost(defaults)
	for range 100 {
		h.add(1, 0, func(at time.Duration) float64 {
			if at < 5*time.Second {
				return 0.02
			}
			return 0
		})
	}
	h.run(10 * time.Second)
	if resting := len(h.g.queue); resting > 0 {
		t.Errorf("%d are still at rest", resting)
	}
}

func TestWindowsDoNotFallIntoStepWithPeriodicWork(t *testing.T) {
	h := newHost(defaults)
	p := h.add(1, 0, steady(1))
	h.run(200 * time.Second)
	for _, period := range []time.Duration{100 * ms, turn, time.Second} {
		var phases [5]float64
		for _, at := range p.arms {
			phases[at%period*5/period]++
		}
		for _, n := range phases {
			within(t, "a fifth of the period's share of windows", n/float64(len(p.arms)), 0.1, 0.3)
		}
	}
}

func TestSlowCallOnABusyFunctionGetsItsReturn(t *testing.T) {
	h := newHost(defaults)
	slow, stuck := h.add(1, 0, steady(0.1)), h.add(2, 0, steady(0.1))
	slow.slowCall, stuck.slowCall = 300*ms, time.Hour
	h.run(120 * time.Second)
	if slow.returned < 10 || slow.abandoned > 0 || stuck.abandoned < 10 {
		t.Errorf("slow calls: %d returned, %d abandoned; stuck ones: %d abandoned", slow.returned, slow.abandoned, stuck.abandoned)
	}
	within(t, "the cost of slow calls", h.percent(slow), 0.9, 1.1)
	within(t, "the cost of stuck calls", h.percent(stuck), 0.9, 1.1)
}

func TestSurveysGoOnWhileADebtIsPaid(t *testing.T) {
	h := newHost(defaults)
	p := h.add(1, 0, steady(0.1))
	p.slowCall = time.Hour
	h.run(120 * time.Second)
	for i := 1; i < len(p.arms); i++ {
		within(t, "the seconds between two surveys", (p.arms[i] - p.arms[i-1]).Seconds(), 0, 2.5)
	}
	within(t, "the cost", h.percent(p), 0.9, 1.1)
}

func TestAuxiliarySitesGetWhatIsLeftAndNeverCostAHit(t *testing.T) {
	bursts := func(at time.Duration) float64 { // which need nearly all the savings
		if at%(4*time.Second) > 3*time.Second && at%time.Second < 18*ms {
			return 1
		}
		return 0
	}
	for name, load := range map[string]func(time.Duration) float64{"rare": steady(0.00001), "busy": steady(0.008), "bursts": bursts} {
		h := newHost(defaults)
		hits := h.add(1, 0, load)
		auxiliary := h.addAuxiliary(hits, steady(1))
		h.run(60 * time.Second)
		if hits.armed != h.elapsed || len(auxiliary.arms) < 10 {
			t.Errorf("%s: armed for %v of %v, and the auxiliary sites %d times", name, hits.armed, h.elapsed, len(auxiliary.arms))
		}
		within(t, name+": the cost of both", h.percent(hits, auxiliary), 0.9, 1.06)
	}
}

func TestAuxiliarySitesKeepToTheBudgetOfAProbeThatIsSampled(t *testing.T) {
	for _, load := range []float64{0.003, 1} {
		h := newHost(defaults)
		hits := h.add(1, 0, steady(1))
		auxiliary := h.addAuxiliary(hits, steady(load))
		h.run(60 * time.Second)
		within(t, "the cost of both", h.percent(hits, auxiliary), 0.9, 1.1)
	}
}

func TestProbeMayAskForMoreUpToTheCap(t *testing.T) {
	h := newHost(defaults)
	ordinary, five := h.add(1, 0, steady(1)), h.add(1, 5, steady(1))
	greedy := []*probe{h.add(2, 100, steady(1)), h.add(2, 100, steady(1))}
	h.run(60 * time.Second)
	within(t, "the ordinary probe's cost", h.percent(ordinary), 0.8, 1.05)
	within(t, "the cost of one that asks for 5", h.percent(five), 4.5, 5.25)
	within(t, "the cost of two that ask for 100", h.percent(greedy...), 9, 10.5)
}

func TestHostBudgetBoundsAllProcessesAndTheRateOfAttaching(t *testing.T) {
	h := newHost(Budgets{Process: 1, Host: 5})
	for pid := range 40 {
		h.add(pid, 0, steady(1))
	}
	h.run(40 * time.Second)
	within(t, "the cost", h.percent(h.probes...), 4, 5.5)
	arms := 0
	for i, p := range h.probes {
		arms += len(p.arms)
		within(t, "a process's cost", h.percent(h.probes[i]), 0.05, 0.25)
	}
	within(t, "arms a second", float64(arms)/40, 1, float64(time.Second/armSpacing))
}

func TestProbeThatCoolsStaysArmed(t *testing.T) {
	h := newHost(defaults)
	p := h.add(1, 0, steady(1))
	h.run(5 * time.Second)
	p.load = steady(0.005)
	h.run(3 * time.Second)
	before := p.armed
	h.run(10 * time.Second)
	if p.armed-before != 10*time.Second {
		t.Errorf("armed for %v of 10s", p.armed-before)
	}
}

func TestZeroBudgetNeverDisarms(t *testing.T) {
	h := newHost(Budgets{Max: 10, Host: 25})
	p := h.add(1, 2, steady(1))
	h.run(5 * time.Second)
	if p.armed != h.elapsed {
		t.Errorf("armed for %v of %v", p.armed, h.elapsed)
	}
}

func TestLeavingFreesEverything(t *testing.T) {
	h := newHost(defaults)
	p := h.add(1, 0, steady(1))
	h.run(50 * ms)
	h.g.Leave(p.member)
	h.g.Forget(1)
	if p.mode != Disarmed || len(h.g.queue)+len(h.g.processes)+len(h.g.host.members)+h.g.host.resting != 0 {
		t.Errorf("mode %v, governor %+v", p.mode, h.g)
	}
}
