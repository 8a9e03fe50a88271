package governor

import (
	"math"
	"time"
)

// An account is a token bucket of CPU time, which its members share.
type account struct {
	rate    float64 // seconds a second
	balance time.Duration
	at      time.Time // of the balance
	nextArm time.Time
	members map[*Member]struct{}
	resting int // members that are not armed

	// Auxiliary members have an account of their own, with the same income, that
	// also pays for all that this one does. Its first points back here.
	leftover, first *account
}

func newAccount(rate float64, now time.Time) *account {
	a := &account{rate: rate, at: now, members: map[*Member]struct{}{}}
	a.balance = a.income(savings)
	a.leftover = &account{rate: rate, at: now, members: map[*Member]struct{}{}, balance: a.balance, first: a}
	return a
}

func (a *account) charge(cost time.Duration, now time.Time) {
	a.refill(now)
	a.balance -= cost
	if a.leftover != nil {
		a.leftover.charge(cost, now)
	}
}

func (a *account) income(d time.Duration) time.Duration { return time.Duration(a.rate * float64(d)) }

func (a *account) timeToEarn(d time.Duration) time.Duration {
	return time.Duration(math.Ceil(float64(d) / a.rate))
}

func (a *account) refill(now time.Time) {
	if now.After(a.at) {
		a.balance = min(a.balance+a.income(now.Sub(a.at)), a.income(savings))
		a.at = now
	}
}

// allowance is how much more m may spend before it must be looked at again,
// or 0 if it must stop.
func (a *account) allowance(m *Member, now time.Time) time.Duration {
	used, spare := m.usage(now), a.balance
	if a.resting > 0 {
		spare -= a.window(maxJitter) // which is saved up for the next in line
	}
	if spare >= minGrant {
		// Grants start small and double with use, so that little is spent
		// unseen however many members turn hot at once.
		return max(minGrant, min(spare, used))
	}
	// Max-min fairness: m goes on if the account could afford to give as much
	// as m uses to every member that wants it. One at rest wants all it can get.
	var demand time.Duration
	for other := range a.members {
		if !other.mode.resting() || other.retired {
			demand += min(other.usage(now), used)
		} else {
			demand += used
		}
	}
	if a.first != nil {
		for other := range a.first.members {
			demand += other.usage(now)
		}
	}
	if demand > a.income(memory)*9/10 {
		return 0
	}
	return max(minGrant, used/4)
}

// window is what the account saves up before it arms a member again.
func (a *account) window(jitter float64) time.Duration {
	even := a.income(turn) / time.Duration(min(max(a.resting, 1), maxWindows))
	return min(time.Duration(jitter*float64(max(even, minWindow))), a.income(savings))
}
