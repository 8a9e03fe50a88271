package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/agent/internal/traced"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/plan"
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

// A run is sites of a plan that are installed in the kernel, and are armed and
// disarmed together. It has a goroutine.
type run struct {
	*attempt
	part    part
	share   float64 // in the probe's coverage
	kernel  *bpf.Instance
	decoder *record.Decoder // for the goroutine that decodes
	pairs   bool            // it has return sites
	unclaim func()

	switched  signal        // the governor wants another mode
	retired   chan struct{} // closed once other runs have its hits
	detaching sync.WaitGroup

	// For its goroutine.
	survey    survey
	splitting bool
	keeping   bool // the keepers are attached

	watching sync.WaitGroup // for overdue calls
	watched  atomic.Int64

	mu       sync.Mutex
	member   *governor.Member
	mode     governor.Mode // that the governor wants
	wakeAt   time.Duration
	keepers  side
	pacing   pacing
	restedAt time.Time // when it was last seen at rest
	opening  bool      // a hit that is under way may yet open a call
	meter    meter
	series   []probes.Series // of a metric probe
}

// install makes a run, with nothing attached. It shares its limits with the attempt's others.
func (a *attempt) install(p part) (*run, error) {
	e, limits, lacks := a.engine, a.probe.Limits, a.lacks(p)
	options := bpf.InstallOptions{
		Probe: a.probe.ID, Rate: limits.Rate, Burst: limits.Burst, Skip: lacks, Beside: a.sibling, Kin: a.lineage.kin,
		EmulatedCost: e.traps.Emulated, SteppedCost: e.traps.Stepped,
	}
	kernel, err := e.kernel.Install(a.process.PID, a.process.Exe, &a.plan.Program, options)
	if err != nil {
		return nil, err
	}
	a.sibling, a.lineage.kin = kernel, cmp.Or(a.lineage.kin, kernel)
	r := &run{
		attempt: a, part: p, share: a.weight(p), kernel: kernel, decoder: record.NewDecoder(&a.plan.Schema),
		switched: newSignal(), retired: make(chan struct{}),
	}
	var spans []traced.Span
	var sites [vm.Roles]int
	for _, s := range a.plan.Program.Sites {
		if !lacks(s) {
			spans = append(spans, traced.Span{Offset: s.Offset, Size: len(s.Text)})
			sites[s.Role]++
		}
	}
	r.unclaim, r.pairs = a.process.text.Claim(spans), sites[vm.Return] > 0

	r.join(sites)
	r.observe()
	e.records.add(r)
	e.mu.Lock()
	defer e.mu.Unlock()
	a.runs = append(a.runs, r)
	a.lineage.runs = append(a.lineage.runs, r)
	return r, nil
}

// join puts a run with so many sites of each role under the governor.
func (r *run) join(sites [vm.Roles]int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g, now := r.engine.governor, time.Now()
	if cost := costToArm(sites[vm.Entry] + sites[vm.Return]); r.siblingMember == nil {
		r.member = g.Join(r.process.PID, r.probe.Limits.CPUBudget, cost, r.observe, now)
	} else {
		r.member = g.JoinBeside(r.siblingMember, cost, r.observe, now)
	}
	r.siblingMember = r.member
	if r.part.kind == plan.Speculative {
		g.Speculate(r.member, now)
	}
	if sites[vm.Keeper] > 0 {
		r.keepers.member = g.JoinAuxiliary(r.member, costToArm(sites[vm.Keeper]), r.observe, now)
	}
}

func costToArm(sites int) time.Duration { return armCost + time.Duration(sites)*armSiteCost }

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

// close detaches, delivers what the kernel had captured, and settles the counts.
func (r *run) close() {
	e := r.engine
	r.watching.Wait()
	r.awaitClosing()
	r.setArmed(false)
	r.detach(r.kernel.Close, e.closing)
	r.mu.Lock()
	e.governor.Leave(r.member)
	r.member = nil
	r.keepers.leave(e.governor)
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
	isThis := func(other *run) bool { return other == r }
	r.runs = slices.DeleteFunc(r.runs, isThis)
	r.lineage.runs = slices.DeleteFunc(r.lineage.runs, isThis)
}
