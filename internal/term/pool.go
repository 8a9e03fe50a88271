package term

import "slices"

// Pool holds terms. It is not safe for concurrent use.
type Pool struct {
	terms []Term
	// table finds a term by its hash, with linear probing. Its length is a power of two, and at most half is used.
	// A map would need a string for each term, and a whole module's analysis spends a fifth of its time on those.
	table []ID
	sum   linear // whose memory each addition uses again
}

const firstTableSize = 1 << 10

// NewPool returns an empty pool.
func NewPool() *Pool { return &Pool{terms: []Term{{Bits: 64}}, table: make([]ID, firstTableSize)} }

// Reset empties a pool, and keeps its memory for other terms.
func (p *Pool) Reset() {
	p.terms, p.table = p.terms[:1], p.table[:firstTableSize]
	clear(p.table)
}

// intern returns the ID of a term, and copies its slices if it is new.
func (p *Pool) intern(t Term) ID {
	if slices.Contains(t.Args, Unknown) {
		return Unknown
	}
	slot := p.slotOf(&t)
	if p.table[slot] != Unknown {
		return p.table[slot]
	}
	id := ID(len(p.terms))
	own := Term{Op: t.Op, K: t.K, Args: append([]ID(nil), t.Args...), Coefs: append([]int64(nil), t.Coefs...)}
	own.Bits = p.bitsOf(own)
	p.terms, p.table[slot] = append(p.terms, own), id
	if 2*len(p.terms) > len(p.table) {
		p.table = make([]ID, 4*len(p.table))
		for x := ID(1); x <= id; x++ {
			p.table[p.slotOf(&p.terms[x])] = x
		}
	}
	return id
}

// leaf is intern for a term with no arguments, as most are. It is quicker where the first slot has it.
func (p *Pool) leaf(op Op, k int64) ID {
	id := p.table[uint32(hashOfLeaf(op, k))&uint32(len(p.table)-1)]
	if t := &p.terms[id]; id != Unknown && t.Op == op && t.K == k && len(t.Args) == 0 {
		return id
	}
	return p.intern(Term{Op: op, K: k})
}

// slotOf returns the index in the table that has a term, or that is free for it.
func (p *Pool) slotOf(t *Term) int {
	for slot := int(t.hash()); ; slot++ {
		slot &= len(p.table) - 1
		id := p.table[slot]
		other := &p.terms[id]
		if id == Unknown || other.Op == t.Op && other.K == t.K && slices.Equal(other.Args, t.Args) && slices.Equal(other.Coefs, t.Coefs) {
			return slot
		}
	}
}

func mix(h, word uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴/φ, which spreads low bits over the high ones
	h = (h ^ word) * golden
	return h ^ h>>32
}

func hashOfLeaf(op Op, k int64) uint64 { return mix(mix(0, uint64(op)), uint64(k)) }

func (t *Term) hash() uint32 {
	h := hashOfLeaf(t.Op, t.K)
	for _, x := range t.Args {
		h = mix(h, uint64(x))
	}
	for _, c := range t.Coefs {
		h = mix(h, uint64(c))
	}
	return uint32(h)
}
