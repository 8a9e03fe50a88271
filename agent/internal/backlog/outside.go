package backlog

import "time"

// Spend charges the budget for work that has no records, in a line of its own. It
// returns how long that work must now wait, by the rule that Next has for probes.
func (b *Backlog[T]) Spend(name string, cost time.Duration, now time.Time) (wait time.Duration) {
	b.advance(now)
	l := b.lines[name]
	if l == nil {
		l = &line[T]{}
		b.lines[name] = l
	}
	l.used += cost
	b.balance -= cost
	if light := l.used <= b.income(memory)/time.Duration(2*len(b.lines)); b.rate > 0 && b.balance < 0 && !light {
		return step
	}
	return 0
}
