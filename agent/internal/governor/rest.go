package governor

import "time"

// Rest ends an armed member's turn though it could afford more, and gives it none for a while.
// Its open calls drain as at the end of any turn. It does nothing where there is no budget.
func (g *Governor) Rest(m *Member, d time.Duration, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.mode != Armed || len(m.accounts) == 0 {
		return
	}
	g.setMode(m, Draining, now)
	m.owed, m.restUntil = 0, now.Add(d)
}
