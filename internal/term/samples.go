package term

import (
	"math"
	"math/rand/v2"
)

// Samples is the outcome of computing two terms from the same inputs many times.
type Samples struct {
	Same, Different int
	// Varied says that the first term had more than one value, and that each
	// condition on which the two could differ went both ways. Without that, their agreeing shows nothing.
	Varied bool
}

// Compare computes x and y on inputs that a program could plausibly have:
// small numbers, and those around the terms' own constants. It can refute that
// they are equal, and proves nothing.
func (p *Pool) Compare(x, y ID) Samples {
	const rounds = 48
	choices, ok := p.likelyInputs(x, y)
	if !ok {
		return Samples{Different: 1, Same: 1}
	}
	return p.sample(x, y, choices, rounds)
}

// Alike reports whether no input that is tried tells x from y. Since one is then taken for the other, the inputs
// are also negative, fractional, and at the edge of each size: half of a signed division is right for all the rest.
func (p *Pool) Alike(x, y ID) bool {
	const rounds = 512
	choices, ok := p.likelyInputs(x, y)
	if !ok {
		return false
	}
	for _, k := range choices {
		choices = append(choices, -k)
	}
	for bits := 8; bits <= 64; bits *= 2 {
		sign := uint64(1) << (bits - 1)
		choices = append(choices, sign-1, sign, 2*sign-1, 2*sign, scrambled>>(64-bits), ^(scrambled >> (64 - bits)))
	}
	for _, f := range []float64{-1e9, -2.5, 0.1, 1, 1e9, math.NaN()} {
		choices = append(choices, fromFloat(f, 4), fromFloat(f, 8))
	}
	s := p.sample(x, y, choices, rounds)
	return s.Varied && s.Different == 0
}

// scrambled has bits in no pattern.
const scrambled uint64 = 0x9e3779b97f4a7c15

func (p *Pool) sample(x, y ID, choices []uint64, rounds int) (s Samples) {
	random := rand.New(rand.NewPCG(1, 2))
	first, varied := map[ID]uint64{}, map[ID]bool{}
	for range rounds {
		inputs, values := map[ID]uint64{}, map[ID]uint64{}
		input := func(part ID) uint64 {
			if t := p.terms[part]; t.Op == Load { // a narrower load of the same place is a part of the same input
				part = p.Raw(Load, 8, t.Args...)
			}
			if _, ok := inputs[part]; !ok {
				inputs[part] = choices[random.IntN(len(choices))]
			}
			return inputs[part]
		}
		if p.evaluate(x, input, values) == p.evaluate(y, input, values) {
			s.Same++
		} else {
			s.Different++
		}
		for part, value := range values {
			if _, seen := first[part]; !seen {
				first[part] = value
			}
			varied[part] = varied[part] || value != first[part]
		}
	}
	s.Varied = varied[x]
	for _, condition := range append(p.ownConditions(x, y), p.ownConditions(y, x)...) {
		s.Varied = s.Varied && varied[condition]
	}
	return s
}

// likelyInputs returns the values to try, unless the terms are too large.
func (p *Pool) likelyInputs(x, y ID) (choices []uint64, ok bool) {
	const maxParts = 200
	choices, parts := []uint64{0, 1, 2, 3, 7, 100, 1000}, 0
	for _, root := range []ID{x, y} {
		p.Visit(root, func(part ID) bool {
			t := p.terms[part]
			if k := uint64(max(t.K, -t.K)); (t.Op == Const || t.Op == Sum) && k > 0 && k < 1<<32 {
				choices = append(choices, k-1, k, k+1)
			}
			parts++
			return t.Op.Computable() && parts <= maxParts
		})
	}
	return choices, parts <= maxParts
}

// ownConditions returns the truth values in the parts of x that another term does not have, and those by which such parts select.
func (p *Pool) ownConditions(x, other ID) (conditions []ID) {
	shared := map[ID]bool{}
	p.Visit(other, func(part ID) bool {
		shared[part] = true
		return p.terms[part].Op.Computable()
	})
	p.Visit(x, func(part ID) bool {
		t := p.terms[part]
		if shared[part] || !t.Op.Computable() {
			return false
		}
		if t.Op == Select {
			conditions = append(conditions, t.Args[0])
		} else if t.Bits == 1 {
			conditions = append(conditions, part)
		}
		return true
	})
	return conditions
}
