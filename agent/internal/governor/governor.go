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

// A draining instance keeps its return sites, for the calls that are open.
const (
	Armed Mode = iota
	Draining
	Disarmed
)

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

// Member is one instance of a probe.
type Member struct {
	pid      int
	accounts []*account
	armCost  time.Duration
	resume   func()

	mode   Mode
	spent  time.Duration
	wakeAt time.Duration
	used   time.Duration
	usedAt time.Time
	owed   time.Duration // spent while draining
	jitter float64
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
	m := &Member{pid: pid, armCost: armCost, resume: resume, usedAt: now}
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
	return m
}

// Leave removes an instance. Its debts stay with its process.
func (g *Governor) Leave(m *Member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.setMode(m, Armed)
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
	if m.mode == Armed && m.spent >= m.wakeAt {
		grant := Never
		for _, a := range m.accounts {
			grant = min(grant, a.allowance(m, now))
		}
		if m.wakeAt = m.spent + grant; grant == 0 {
			g.setMode(m, Draining)
			m.owed, cost = 0, 0
		}
	}
	if m.mode == Draining {
		m.owed += cost
		m.wakeAt = m.spent + max(minGrant, m.owed/4)
		if !open || slices.ContainsFunc(m.accounts, func(a *account) bool { return a.balance < -a.income(overdraft) }) {
			g.setMode(m, Disarmed)
			m.wakeAt = Never
		}
	}
	return m.mode, m.wakeAt
}

func (g *Governor) charge(m *Member, cost time.Duration, now time.Time) {
	m.used, m.usedAt = m.usage(now)+cost, now
	for _, a := range m.accounts {
		a.refill(now)
		a.balance -= cost
	}
}

func (g *Governor) setMode(m *Member, mode Mode) {
	change := 0
	switch {
	case m.mode == Armed && mode != Armed:
		change = 1
		// Rests of random length cannot fall into step with periodic work.
		m.jitter = maxJitter - g.random.Float64()
		g.queue = append(g.queue, m)
	case m.mode != Armed && mode == Armed:
		change = -1
		g.queue = slices.DeleteFunc(g.queue, func(other *Member) bool { return other == m })
	}
	for _, a := range m.accounts {
		a.resting += change
	}
	m.mode = mode
}

// Resume arms the instance whose turn has come, if any. It returns when to
// call again, which is the zero time if nothing is at rest.
func (g *Governor) Resume(now time.Time) time.Time {
	m, next := g.next(now)
	if m != nil {
		m.resume()
	}
	return next
}

func (g *Governor) next(now time.Time) (*Member, time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var soonest time.Time
	claimed := map[*account]bool{} // by a member that is further up the queue
	for _, m := range g.queue {
		if slices.ContainsFunc(m.accounts, func(a *account) bool { return claimed[a] }) {
			continue
		}
		ready, window := g.nextArm, Never
		for _, a := range m.accounts {
			window = min(window, a.window(m.jitter))
		}
		for _, a := range m.accounts {
			a.refill(now)
			at := latest(a.nextArm, now.Add(a.timeToEarn(window-a.balance)))
			claimed[a] = at.After(now)
			ready = latest(ready, at)
		}
		if !ready.After(now) {
			g.arm(m, window, now)
			return m, g.nextArm
		}
		if soonest.IsZero() || ready.Before(soonest) {
			soonest = ready
		}
	}
	return nil, soonest
}

func (g *Governor) arm(m *Member, window time.Duration, now time.Time) {
	g.setMode(m, Armed)
	g.charge(m, m.armCost, now)
	m.wakeAt = m.spent + window
	g.nextArm = now.Add(armSpacing)
	for _, a := range m.accounts {
		// The window is charged only once it is spent; until then it is not lent twice.
		// Savings that pile up show that windows go unspent, as when a load has passed.
		if a.balance < a.income(savings)/2 {
			a.nextArm = now.Add(a.timeToEarn(window))
		}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
