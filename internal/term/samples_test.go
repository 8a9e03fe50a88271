package term

import "testing"

func TestTermsThatDifferOnlyOnRareInputsAreNotAlike(t *testing.T) {
	p := NewPool()
	n, m, rate := p.Raw(Entry, 0), p.Raw(Entry, 1), p.Raw(Entry, 2)
	const fifth = -0x3333333333333333
	quotient := p.Binary(DivSigned, n, p.Const(5))
	unsigned := p.Binary(Sar, p.Add(n, p.Binary(MulHighSigned, n, p.Const(fifth))), p.Const(2))
	if signed := p.Sub(unsigned, p.Binary(Sar, n, p.Const(63))); !p.Alike(quotient, signed) {
		t.Errorf("%s is not taken for %s", p.String(signed), p.String(quotient))
	}
	for _, pair := range [][2]ID{
		{quotient, unsigned},
		{n, p.Low(n, 4)},
		{p.Select(p.Binary(Less, m, p.Const(0)), m, n), n},
		{p.Select(p.Float(FloatLess, 8, p.Const(int64(fromFloat(2.5, 8))), rate), m, n), n},
		{p.Select(p.Equal(p.Binary(Mul, m, m), p.Const(12345*12345), 8), m, n), n},
	} {
		if p.Alike(pair[0], pair[1]) {
			t.Errorf("%s is taken for %s", p.String(pair[1]), p.String(pair[0]))
		}
	}
}
