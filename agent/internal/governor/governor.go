// Package governor decides when probes are armed, so that they stay within
// their budgets of the targets' CPU time. A trap costs the same whether or not
// a snapshot is wanted, so disarming is the only way to bound it.
//
// The package is arithmetic alone: callers bring the time and the counters.
package governor

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// An account saves up at most this much of its income, for bursts.
	savings = 2 * time.Second
	// It borrows at most this much of it to see open calls return.
	overdraft = 5 * time.Second
	// A member's usage is its spending, decayed with this time constant.
	memory = time.Second
	// Members at rest are armed about once in a turn, if they are few.
	turn = 500 * time.Millisecond
	// If they are many, a turn still has only this many windows. Each costs the
	// agent and the server milliseconds, which a busy host takes from the target.
	maxWindows = 2
	// A window is up to this many times its mean, or as much less.
	maxJitter = 1.5

	// A turn begins with a survey, which may spend one part in so many of its window.
	surveyShare = 3

	// Speculative members may spend one part in so many of their budget.
	speculativeShare = 8

	// Less than these is not worth a wake-up, or an attach.
	minGrant  = 100 * time.Microsecond
	minWindow = 500 * time.Microsecond

	// Each attach and detach briefly holds up forks on the whole host.
	armSpacing = 25 * time.Millisecond

	// Never is the WakeAt of a member that needs no watching.
	Never = time.Duration(math.MaxInt64)
)

// Budgets are in percent of one core.
type Budgets struct {
	Process float64 // for all of a process's ordinary probes; 0 never disarms anything
	Max     float64 // for all of a process's probes, with those that ask for a budget of their own
	Host    float64 // for all processes
}

// Mode is which of an instance's sites are attached.
type Mode int

// A turn goes through these in order. A surveying instance counts its calls as
// cheaply as it can, for Gaps. A draining one keeps only its return sites, for
// the calls that are open.
const (
	Surveying Mode = iota
	Armed
	Draining
	Disarmed
)

func (m Mode) resting() bool { return m >= Draining }

// Governor is safe for concurrent use.
type Governor struct {
	mu        sync.Mutex
	budgets   Budgets
	host      *account
	processes map[int]*process
	queue     []*Member // at rest, the longest first
	nextArm   time.Time
	random    *rand.Rand
}

type process struct{ ordinary, all *account }

// An instance is what the members of one probe in one process have in common.
type instance struct {
	accounts    []*account
	speculative *account
}

// Member is some or all of the sites of one instance of a probe.
type Member struct {
	auxiliary bool
	retired   bool
	accounts  []*account
	instance  *instance
	armCost   time.Duration
	resume    func()

	mode   Mode
	spent  time.Duration
	wakeAt time.Duration
	used   time.Duration
	usedAt time.Time
	owed   time.Duration // spent while draining
	jitter float64

	restUntil   time.Time     // see Rest
	surveyAt    time.Time     // no sooner, while it is in debt
	surveyOnly  bool          // no window follows this survey
	surveyFrom  time.Duration // what it had spent before it
	afterSurvey time.Duration // the rest of the window
}

func (m *Member) usage(now time.Time) time.Duration {
	return time.Duration(float64(m.used) * math.Exp(-float64(max(now.Sub(m.usedAt), 0))/float64(memory)))
}

// New returns a governor. The wider budgets are raised to the narrower ones.
func New(b Budgets, random *rand.Rand, now time.Time) *Governor {
	b.Max = max(b.Max, b.Process)
	b.Host = max(b.Host, b.Process)
	return &Governor{budgets: b, host: newAccount(b.Host/100, now), processes: map[int]*process{}, random: random}
}

// Join adds an armed instance. If ask is not 0, it has that budget to itself.
// armCost is what attaching and detaching it costs the target. Resume calls
// resume when the instance may be armed again, which Observe then confirms.
func (g *Governor) Join(pid int, ask float64, armCost time.Duration, resume func(), now time.Time) *Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &Member{mode: Armed, armCost: armCost, resume: resume, usedAt: now, instance: new(instance)}
	if g.budgets.Process == 0 {
		m.wakeAt = Never
		return m
	}
	p := g.processes[pid]
	if p == nil {
		p = &process{newAccount(g.budgets.Process/100, now), newAccount(g.budgets.Max/100, now)}
		g.processes[pid] = p
	}
	m.accounts = []*account{p.ordinary, p.all, g.host}
	if ask > 0 {
		m.accounts[0] = newAccount(min(ask, g.budgets.Max)/100, now)
	}
	for _, a := range m.accounts {
		a.members[m] = struct{}{}
	}
	m.instance.accounts = slices.Clone(m.accounts)
	return m
}

// JoinBeside is Join for more sites of the instance that another member is of, or was.
func (g *Governor) JoinBeside(other *Member, armCost time.Duration, resume func(), now time.Time) *Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &Member{mode: Armed, armCost: armCost, resume: resume, usedAt: now, instance: other.instance}
	if m.accounts = slices.Clone(m.instance.accounts); len(m.accounts) == 0 {
		m.wakeAt = Never
	}
	for _, a := range m.accounts {
		a.members[m] = struct{}{}
	}
	return m
}

// Speculate holds a new member, and all such of its instance together, to a small part of that
// instance's budget. It is for sites that seldom find anything, and would otherwise use all of it.
func (g *Governor) Speculate(m *Member, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(m.accounts) == 0 {
		return
	}
	if m.instance.speculative == nil {
		m.instance.speculative = newAccount(m.accounts[0].rate/speculativeShare, now)
	}
	m.accounts = append(m.accounts, m.instance.speculative)
	m.instance.speculative.members[m] = struct{}{}
}

// JoinAuxiliary adds the sites of an instance that improve its hits and are not
// needed for them, armed. They live on what the ordinary members of its budgets
// leave over, so those are governed exactly as they would be without them.
func (g *Governor) JoinAuxiliary(of *Member, armCost time.Duration, resume func(), now time.Time) *Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &Member{auxiliary: true, mode: Armed, armCost: armCost, resume: resume, usedAt: now}
	if len(of.accounts) == 0 {
		m.wakeAt = Never
	}
	for _, a := range of.accounts {
		m.accounts = append(m.accounts, a.leftover)
		a.leftover.members[m] = struct{}{}
	}
	return m
}

// Retire lets a member's open calls drain, and gives it no more turns.
func (g *Governor) Retire(m *Member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	mode := max(m.mode, Draining)
	g.dequeue(m)
	m.retired, m.mode = true, mode
}

// Leave removes an instance. Its debts stay with its process.
func (g *Governor) Leave(m *Member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dequeue(m)
	m.retired = true
	for _, a := range m.accounts {
		delete(a.members, m)
	}
	m.accounts, m.wakeAt = nil, Never
}

// Forget drops the accounts of a process that has ended.
func (g *Governor) Forget(pid int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.processes, pid)
}

// Observe charges what an instance has spent in all, given how many of its
// calls are open. It returns the mode to be in, and the total at which to
// observe again at the latest.
func (g *Governor) Observe(m *Member, spent time.Duration, open bool, now time.Time) (Mode, time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	cost := max(spent-m.spent, 0)
	m.spent += cost
	g.charge(m, cost, now)
	if m.mode == Surveying && m.spent >= m.wakeAt {
		g.endSurvey(m, now)
	}
	if m.mode == Armed && m.spent >= m.wakeAt {
		grant := Never
		for _, a := range m.accounts {
			grant = min(grant, a.allowance(m, now))
		}
		if m.wakeAt = m.spent + grant; grant == 0 {
			g.setMode(m, Draining, now)
			m.owed, cost = 0, 0
		}
	}
	if m.mode == Draining {
		m.owed += cost
		m.wakeAt = m.spent + max(minGrant, m.owed/4)
		if !open || slices.ContainsFunc(m.accounts, func(a *account) bool { return a.balance < -a.income(overdraft) }) {
			g.setMode(m, Disarmed, now)
			m.wakeAt = Never
		}
	}
	return m.mode, m.wakeAt
}

func (g *Governor) charge(m *Member, cost time.Duration, now time.Time) {
	m.used, m.usedAt = m.usage(now)+cost, now
	for _, a := range m.accounts {
		a.charge(cost, now)
	}
}

func (g *Governor) setMode(m *Member, mode Mode, now time.Time) {
	switch {
	case m.retired:
	case !mode.resting():
		g.dequeue(m)
	case !m.mode.resting():
		// Rests of random length cannot fall into step with periodic work.
		m.jitter = maxJitter - g.random.Float64()
		m.surveyAt = now.Add(time.Duration(m.jitter * float64(turn)))
		g.queue = append(g.queue, m)
		for _, a := range m.accounts {
			a.resting++
		}
	}
	m.mode = mode
}

func (g *Governor) dequeue(m *Member) {
	if i := slices.Index(g.queue, m); i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
		for _, a := range m.accounts {
			a.resting--
		}
	}
}
