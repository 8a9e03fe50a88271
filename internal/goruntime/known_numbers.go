package goruntime

import (
	"math/big"
	"strings"
)

var numberTypes = []*Known{
	{
		Name: "math/big.Int", Layout: []string{"neg", "abs"}, Free: true, Contents: nothing,
		Copy:    func(c Copier) { c.Field("abs").Need(1) },
		Display: func(c Cursor) string { return readBigInt(c).String() },
	},
	{Name: "math/big.Rat", Layout: []string{"a", "b"}, Free: true, Contents: nothing, Display: displayRat},
	{
		Name: "math/big.Float", Layout: []string{"prec", "form", "neg", "mant", "exp"}, Free: true, Contents: nothing,
		Copy:    func(c Copier) { c.Field("mant").Need(1) },
		Display: displayBigFloat,
	},
	{
		Name: "github.com/shopspring/decimal.Decimal", Layout: []string{"value", "exp"}, Free: true, Contents: nothing,
		Display: displayDecimal,
	},
}

// Printing a number takes more than linear time in these, so a larger one is shown as its fields.
const (
	maxWords    = 256
	maxExponent = 4096
)

const wordBits = 8 * WordBytes

// readNat reads a slice of words, of which the least significant is first.
func readNat(c Cursor) *big.Int {
	n := new(big.Int)
	words := c.Elements(maxWords)
	for i := len(words) - 1; i >= 0; i-- {
		n.Lsh(n, wordBits).Or(n, new(big.Int).SetUint64(uint64(words[i].Int())))
	}
	return n
}

func readBigInt(c Cursor) *big.Int {
	n := readNat(c.Field("abs"))
	if c.Field("neg").Int() != 0 {
		n.Neg(n)
	}
	return n
}

func displayRat(c Cursor) string {
	denominator := readNat(c.Field("b", "abs"))
	if denominator.Sign() == 0 { // which stands for 1
		denominator.SetInt64(1)
	}
	return readBigInt(c.Field("a")).String() + "/" + denominator.String()
}

// The forms of a big.Float that is not zero. A finite one is 0.mant × 2^exp.
const (
	floatFinite   = 1
	floatInfinite = 2
)

// displayBigFloat prints as fmt does, with all the digits that tell the number from its neighbours.
func displayBigFloat(c Cursor) string {
	f := new(big.Float)
	switch c.Field("form").Int() {
	case floatFinite:
		precision, exponent := c.Field("prec").Int(), c.Field("exp").Int()
		if !c.Need(precision <= maxExponent && max(exponent, -exponent) <= maxExponent) {
			return ""
		}
		f.SetPrec(uint(precision)).SetInt(readNat(c.Field("mant")))
		f.SetMantExp(f, int(exponent-wordBits*c.Field("mant").Len()))
	case floatInfinite:
		f.SetInf(false)
	}
	if c.Field("neg").Int() != 0 {
		f.Neg(f)
	}
	if !c.OK() {
		return ""
	}
	return f.Text('g', -1)
}

// displayDecimal prints value × 10^exp.
func displayDecimal(c Cursor) string {
	exponent := int(c.Field("exp").Int())
	if c.Field("value").IsNil() || !c.Need(max(exponent, -exponent) <= maxExponent) {
		return "0"
	}
	value := readBigInt(c.Field("value").Target())
	if value.Sign() == 0 {
		return "0"
	}
	if exponent >= 0 {
		return value.String() + strings.Repeat("0", exponent)
	}
	digits, negative := strings.CutPrefix(value.String(), "-")
	digits = strings.Repeat("0", max(1-exponent-len(digits), 0)) + digits
	point := len(digits) + exponent
	text := strings.TrimSuffix(strings.TrimRight(digits[:point]+"."+digits[point:], "0"), ".")
	if negative {
		return "-" + text
	}
	return text
}
