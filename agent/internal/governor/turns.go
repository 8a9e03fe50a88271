package governor

import (
	"slices"
	"time"
)

// Resume gives a turn to the member whose time has come, if any. It returns
// when to call again, which is the zero time if nothing is at rest.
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
		ready, window := latest(g.nextArm, m.restUntil), Never
		for _, a := range m.accounts {
			window = min(window, a.window(m.jitter))
		}
		for _, a := range m.accounts {
			a.refill(now)
			at := latest(a.nextArm, now.Add(a.timeToEarn(window-a.balance)))
			claimed[a] = at.After(now)
			ready = latest(ready, at)
		}
		// A long rest, which pays off a debt, is broken by surveys, so that its calls are still known.
		surveyAt := latest(m.surveyAt, g.nextArm)
		inDebt := !m.auxiliary && m.mode == Disarmed && ready.Sub(latest(surveyAt, now)) > turn
		if inDebt {
			ready = surveyAt
		}
		if !ready.After(now) {
			g.begin(m, window, inDebt, now)
			return m, g.nextArm
		}
		if soonest.IsZero() || ready.Before(soonest) {
			soonest = ready
		}
	}
	return nil, soonest
}

// begin starts a member's turn.
func (g *Governor) begin(m *Member, window time.Duration, surveyOnly bool, now time.Time) {
	g.charge(m, m.armCost, now)
	g.nextArm = now.Add(armSpacing)
	m.surveyOnly, m.surveyFrom = surveyOnly, m.spent-m.armCost
	if m.auxiliary {
		g.setMode(m, Armed, now)
		m.wakeAt = m.spent + window
	} else {
		g.setMode(m, Surveying, now)
		m.wakeAt, m.afterSurvey = m.spent+window/surveyShare, window-window/surveyShare
	}
	if surveyOnly {
		return
	}
	for _, a := range m.accounts {
		// The window is charged only once it is spent; until then it is not lent twice.
		// Savings that pile up show that windows go unspent, as when a load has passed.
		if a.balance < a.income(savings)/2 {
			a.nextArm = now.Add(a.timeToEarn(window))
		}
	}
}

// EndSurvey ends a survey that has gone on for long enough without spending its allowance.
func (g *Governor) EndSurvey(m *Member, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.mode == Surveying {
		g.endSurvey(m, now)
	}
}

func (g *Governor) endSurvey(m *Member, now time.Time) {
	if !m.surveyOnly {
		g.setMode(m, Armed, now)
		m.wakeAt = m.spent + m.afterSurvey
		return
	}
	g.setMode(m, Disarmed, now)
	m.wakeAt = Never
	g.queue = slices.Insert(g.queue[:len(g.queue)-1], 0, m) // its turn is still to come
	// Surveys take no more than their share of the income, so the debt is paid.
	for _, a := range m.accounts {
		m.surveyAt = latest(m.surveyAt, now.Add(a.timeToEarn(surveyShare*(m.spent-m.surveyFrom))))
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
