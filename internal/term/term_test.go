package term

import (
	"math"
	"math/rand/v2"
	"testing"
)

// sample is a term with the value that plain arithmetic gives it.
type sample struct {
	id    ID
	value uint64
}

// Whatever the simplifier makes of an expression must compute the same.
func TestSimplifyingKeepsValues(t *testing.T) {
	for seed := range uint64(3000) {
		simplifyAtRandom(t, seed)
	}
}

func FuzzSimplify(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(simplifyAtRandom)
}

func simplifyAtRandom(t *testing.T, seed uint64) {
	r, p := rand.New(rand.NewPCG(seed, 0)), NewPool()
	edges := []uint64{0, 1, 2, 3, 8, 63, 127, 128, 255, 256, 65535, math.MaxInt32, math.MaxUint32, math.MaxInt64, 1 << 63, math.MaxUint64, r.Uint64()}
	inputs := map[ID]uint64{}
	var made []sample
	for i := range 3 {
		leaf, k := p.Raw(Entry, int64(i)), edges[r.IntN(len(edges))]
		inputs[leaf] = edges[r.IntN(len(edges))]
		made = append(made, sample{leaf, inputs[leaf]}, sample{p.Const(int64(k)), k})
	}
	for range 40 {
		x, y, size := made[r.IntN(len(made))], made[r.IntN(len(made))], int64(1)<<r.IntN(4)
		var s sample
		switch op := Sum + Op(r.IntN(int(Select-Sum)+4)); op {
		case Sum:
			s = sample{p.Add(x.id, y.id), x.value + y.value}
		case Low:
			s = sample{p.Low(x.id, size), x.value & mask(size)}
		case Extend:
			s = sample{p.Extend(x.id, size), uint64(extend(x.value, size))}
		case IsZero:
			s = sample{p.Equal(x.id, y.id, size), truthOf(x.value&mask(size) == y.value&mask(size))}
		case Select:
			z := made[r.IntN(len(made))]
			s = sample{p.Select(p.Truth(z.id), x.id, y.id), []uint64{y.value, x.value}[truthOf(z.value != 0)]}
		case Select + 1:
			s = sample{p.Sub(x.id, y.id), x.value - y.value}
		case Select + 2:
			s = sample{p.Insert(x.id, y.id, size), x.value&^mask(size) | y.value&mask(size)}
		case Select + 3:
			fact := p.Equal(x.id, p.Const(int64(x.value)), size)
			s = sample{p.Given(fact, p.Equal(x.id, y.id, size)), truthOf(x.value&mask(size) == y.value&mask(size))}
		default:
			s = sample{p.Binary(op, x.id, y.id), compute(op, 0, x.value, y.value)}
		}
		if got := p.evaluate(s.id, func(leaf ID) uint64 { return inputs[leaf] }, map[ID]uint64{}); got != s.value ||
			p.At(s.id).Bits < 64 && got>>p.At(s.id).Bits != 0 {
			t.Fatalf("seed %d: %s, from %s and %s, is %#x in %d bits, want %#x", seed, p.String(s.id), p.String(x.id), p.String(y.id), got, p.At(s.id).Bits, s.value)
		}
		made = append(made, s)
	}
}

func TestSourceAndMachineSpellingsMeet(t *testing.T) {
	p := NewPool()
	a, b, memory := p.Raw(Entry, 0), p.Raw(Entry, 1), p.Raw(Entry, 2)
	stored := p.Raw(Store, 8, p.Raw(Store, 8, memory, a, b), p.Offset(a, 8), a)
	for name, pair := range map[string][2]ID{
		"scaling":    {p.Binary(Mul, p.Offset(a, 1), p.Const(2)), p.Offset(p.Add(a, a), 2)},
		"narrow sum": {p.Low(p.Offset(p.Low(a, 1), 1), 1), p.Low(p.Low(p.Offset(a, 1), 4), 1)},
		"equality":   {p.Equal(a, b, 4), p.Equal(p.Low(b, 4), p.Low(a, 4), 4)},
		"a > 5":      {p.Binary(Less, p.Const(5), a), p.Not(p.Binary(Less, a, p.Const(6)))},
		"forwarding": {p.Load(a, stored, 8), b},
		"slicing":    {p.Unmask(p.Add(a, p.Binary(And, b, p.Binary(Sar, p.Sub(b, memory), p.Const(63))))), p.Add(a, b)},
	} {
		if pair[0] != pair[1] || pair[0] == Unknown {
			t.Errorf("%s: %s is not %s", name, p.String(pair[0]), p.String(pair[1]))
		}
	}
	if p.Sub(Unknown, Unknown) != Unknown || p.Scale(Unknown, 0) != Unknown {
		t.Error("two unknown values were taken for one")
	}
}
