// Package fair shares out a bounded store among probes, when what one has
// taken cannot be taken back.
//
// Equal shares would waste most of the store, and would be spoken for by the
// time another probe came. So a probe may hold more only while much is free:
// up to greed × free² ÷ size. With a greed of 2, one probe alone stops at half
// of the store and leaves the next a fifth. Because of the square, what is free
// falls as 1/n with n greedy probes and not as 1/2ⁿ, so a hundred of them leave
// room for one that needs little. The kernel's pools follow the same rule, in
// bpf/c/sharing.h.
package fair

// Pool is the account of one store. It is not safe for concurrent use.
type Pool struct {
	size, used int64
	greed      float64
	held       map[string]int64
}

// NewPool returns an empty pool. A greed of 2 lets a probe that is alone take 50% of it, 8 70%, and 16 78%.
func NewPool(size int64, greed float64) *Pool {
	return &Pool{size: size, greed: greed, held: map[string]int64{}}
}

// Share is what a probe may hold at present. One that holds less may take one
// more item, so the pool can be over its size by that item.
func (p *Pool) Share() int64 {
	free := p.size - p.used
	if free <= 0 {
		return 0
	}
	return 1 + int64(min(p.greed*float64(free)/float64(p.size), 1<<10)*float64(min(free, 1<<52)))
}

// Admits reports whether a probe holds less than its share.
func (p *Pool) Admits(probe string) bool { return p.held[probe] < p.Share() }

// Add counts what a probe has taken or, if n is negative, given back.
func (p *Pool) Add(probe string, n int64) {
	p.used += n
	p.held[probe] += n
	if p.held[probe] == 0 {
		delete(p.held, probe)
	}
}

// Held is what a probe holds.
func (p *Pool) Held(probe string) int64 { return p.held[probe] }

// Used is what all hold.
func (p *Pool) Used() int64 { return p.used }

// Refusing reports whether any probe has reached its share.
func (p *Pool) Refusing() bool {
	for probe := range p.held {
		if !p.Admits(probe) {
			return true
		}
	}
	return false
}
