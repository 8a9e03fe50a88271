package softfloat_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/internal/vm/softfloat"
)

var rounds = flag.Int("rounds", 20_000, "how many random pairs of operands to try on each operation")

// An operation is some bytecode, and what the CPU that runs the test makes of the same bits.
type operation struct {
	name    string
	size    int64 // of its operands
	emit    func(a *vm.Asm, dst, x, y vm.Reg)
	want    func(x, y uint64) uint64
	floatOf int64 // the size of its result, if that is a float
}

// undefined is what ToInt is made to give when it jumps. No float is this integer.
const undefined = 0x5a5a5a5a5a5a5a5b

func operations() []operation {
	single := func(x uint64) float32 { return math.Float32frombits(uint32(x)) }
	singleBits := func(f float32) uint64 { return uint64(math.Float32bits(f)) }
	all := append(operationsOn(4, single, singleBits), operationsOn(8, math.Float64frombits, math.Float64bits)...)
	return append(all,
		operation{"widen", 4, func(a *vm.Asm, dst, x, _ vm.Reg) { softfloat.Widen(a, dst, x) },
			func(x, _ uint64) uint64 { return math.Float64bits(float64(single(x))) }, 8},
		operation{"narrow", 8, func(a *vm.Asm, dst, x, _ vm.Reg) { softfloat.Narrow(a, dst, x) },
			func(x, _ uint64) uint64 { return singleBits(float32(math.Float64frombits(x))) }, 4})
}

func operationsOn[F float32 | float64](size int64, from func(uint64) F, bits func(F) uint64) (all []operation) {
	type emitter func(a *vm.Asm, size int64, dst, x, y vm.Reg)
	add := func(name string, floatOf int64, emit emitter, want func(x, y uint64) uint64) {
		sized := func(a *vm.Asm, dst, x, y vm.Reg) { emit(a, size, dst, x, y) }
		all = append(all, operation{fmt.Sprintf("float%d %s", 8*size, name), size, sized, want, floatOf})
	}
	arithmetic := func(name string, emit emitter, do func(x, y F) F) {
		add(name, size, emit, func(x, y uint64) uint64 { return bits(do(from(x), from(y))) })
	}
	comparison := func(name string, emit emitter, holds func(x, y F) bool) {
		add(name, 0, emit, func(x, y uint64) uint64 {
			if holds(from(x), from(y)) {
				return 1
			}
			return 0
		})
	}
	arithmetic("add", softfloat.Add, func(x, y F) F { return x + y })
	arithmetic("sub", softfloat.Sub, func(x, y F) F { return x - y })
	arithmetic("mul", softfloat.Mul, func(x, y F) F { return x * y })
	arithmetic("div", softfloat.Div, func(x, y F) F { return x / y })
	comparison("less", softfloat.Less, func(x, y F) bool { return x < y })
	comparison("less or equal", softfloat.LessEqual, func(x, y F) bool { return x <= y })
	comparison("equal", softfloat.Equal, func(x, y F) bool { return x == y })

	for _, signed := range []bool{false, true} {
		add(fmt.Sprint("from int, signed ", signed), size,
			func(a *vm.Asm, size int64, dst, x, _ vm.Reg) { softfloat.FromInt(a, size, dst, x, signed) },
			func(x, _ uint64) uint64 {
				if signed {
					return bits(F(int64(x)))
				}
				return bits(F(x))
			})
		for _, intSize := range []int64{1, 2, 4, 8} {
			add(fmt.Sprintf("to %d bytes, signed %t", intSize, signed), 0,
				func(a *vm.Asm, size int64, dst, x, _ vm.Reg) {
					jumped, end := a.Label(), a.Label()
					softfloat.ToInt(a, size, dst, x, intSize, signed, jumped)
					a.Jump(end)
					a.Bind(jumped)
					a.Set(dst, vm.Imm(undefined))
					a.Bind(end)
				},
				func(x, _ uint64) uint64 { return truncate(float64(from(x)), int(8*intSize), signed) })
		}
	}
	return all
}

func truncate(f float64, bits int, signed bool) uint64 {
	f = math.Trunc(f)
	switch {
	case signed && f >= -math.Ldexp(1, bits-1) && f < math.Ldexp(1, bits-1):
		return uint64(int64(f))
	case !signed && f >= 0 && f < math.Ldexp(1, bits):
		n, _ := big.NewFloat(f).Uint64()
		return n
	}
	return undefined
}

func isNaN(size int64, bits uint64) bool {
	if size == 4 {
		return bits <= math.MaxUint32 && math.IsNaN(float64(math.Float32frombits(uint32(bits))))
	}
	return size == 8 && math.IsNaN(math.Float64frombits(bits))
}

// machine is shared, so each operation finds the garbage of the last.
var machine vm.Machine

// checker returns a function that fails the test if the operation is wrong for two operands.
func (o operation) checker() func(t *testing.T, x, y uint64) {
	var a vm.Asm
	a.Begin(0, 8)
	o.emit(&a, vm.RegCPU+1, vm.RegCPU, vm.RegCPU+1) // into an operand
	a.Store(vm.Imm(vm.BlockAt), vm.RegCPU+1)
	a.Emit(vm.KindWhole)
	var got uint64
	var sent int
	instance := vm.NewInstance(a.Code(), vm.Options{
		Now: func() uint64 { return 0 },
		Send: func(record []byte) bool {
			got = binary.LittleEndian.Uint64(record[vm.HeaderBytes:])
			sent++
			return true
		},
	})
	return func(t *testing.T, x, y uint64) {
		sent = 0
		err := machine.Run(instance, vm.Hit{Registers: []uint64{x, y}})
		want := o.want(x, y)
		same := got == want || isNaN(o.floatOf, got) && isNaN(o.floatOf, want)
		if err != nil || sent != 1 || !same {
			t.Fatalf("%s of %#x and %#x is %#x, want %#x (%d records, error %v)", o.name, x, y, got, want, sent, err)
		}
	}
}

// format builds floats from their fields.
type format struct{ exponentBits, fractionBits uint64 }

var formats = map[int64]format{4: {8, 23}, 8: {11, 52}}

func (f format) float(sign, exponent, fraction uint64) uint64 {
	return (sign<<f.exponentBits|exponent%(1<<f.exponentBits))<<f.fractionBits | fraction%(1<<f.fractionBits)
}

// exponents are the fields near which something overflows or underflows: in this
// format, as a float32, or as an integer.
func (f format) exponents() []uint64 {
	top := uint64(1)<<f.exponentBits - 1
	one := top / 2
	return []uint64{
		0, 1, 2, f.fractionBits, one / 2, one - 1, one, one + one/2, top - 1, top,
		one - 150, one - 127, one + 127, one + 7, one + 8, one + 15, one + 16, one + 31, one + 32, one + 63, one + 64,
	}
}

func (f format) edges() (all []uint64) {
	for _, exponent := range f.exponents() {
		for _, fraction := range []uint64{0, 1, 1 << (f.fractionBits - 1), math.MaxUint64} {
			all = append(all, f.float(0, exponent, fraction), f.float(1, exponent, fraction))
		}
	}
	return all
}

// pattern favours few bits and long runs of them, which is where ties and carries are.
func pattern(r *rand.Rand) uint64 {
	bit := func() uint64 { return 1 << r.IntN(64) }
	first, second, third := bit(), bit(), bit()
	switch r.IntN(5) {
	case 0:
		return first | second | third
	case 1:
		return first - second + r.Uint64N(2)
	case 2:
		return r.Uint64() << r.IntN(64) >> r.IntN(64)
	}
	return r.Uint64()
}

func (f format) pair(r *rand.Rand) (x, y uint64) {
	if r.IntN(4) == 0 { // also integers, and garbage above a float32
		return pattern(r), pattern(r)
	}
	exponents := f.exponents()
	near := func(exponent uint64) uint64 { return exponent + r.Uint64N(1<<r.IntN(7)) - r.Uint64N(1<<r.IntN(7)) }
	exponent := near(exponents[r.IntN(len(exponents))])
	x = f.float(r.Uint64N(2), exponent, pattern(r))
	if r.IntN(2) == 0 {
		exponent = exponents[r.IntN(len(exponents))]
	}
	if r.IntN(8) == 0 { // they nearly cancel
		return x, x ^ f.float(r.Uint64N(2), 0, r.Uint64N(8))
	}
	return x, f.float(r.Uint64N(2), near(exponent), pattern(r))
}

func TestEveryOperationAgreesWithGo(t *testing.T) {
	for seed, o := range operations() {
		t.Run(o.name, func(t *testing.T) {
			check, f := o.checker(), formats[o.size]
			edges := f.edges()
			for _, x := range edges {
				for _, y := range edges {
					check(t, x, y)
				}
			}
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for range *rounds {
				x, y := f.pair(random)
				check(t, x, y)
			}
		})
	}
}

func FuzzOperations(f *testing.F) {
	var checks []func(t *testing.T, x, y uint64)
	for _, o := range operations() {
		checks = append(checks, o.checker())
	}
	f.Add(math.Float64bits(0.1), math.Float64bits(0.2))
	f.Fuzz(func(t *testing.T, x, y uint64) {
		for _, check := range checks {
			check(t, x, y)
		}
	})
}

func TestSubroutinesAreWrittenOnceAndKeepToTheirRegisters(t *testing.T) {
	program := func(uses int) []vm.Insn {
		var a vm.Asm
		softfloat.Mul(&a, 8, vm.RegCPU, vm.RegCPU, vm.RegCPU)
		a.Rewind(0)
		for range uses {
			for _, o := range operations() {
				o.emit(&a, vm.RegCPU, vm.RegCPU, vm.RegCPU)
			}
		}
		return a.Code()
	}
	const mostPerUse = 7 // with what this test adds to ToInt
	if more := len(program(2)) - len(program(1)); more > mostPerUse*len(operations()) {
		t.Errorf("a second use of %d operations takes %d instructions", len(operations()), more)
	}
	const assemblers = vm.RegLeaf - 1 // for wide constants
	for pc, insn := range program(1) {
		writes := insn.Op >= vm.OpAdd && insn.Op <= vm.OpConst || insn.Op == vm.OpCall
		if writes && insn.A != vm.RegCPU && (insn.A < assemblers || insn.A >= vm.RegFirst) {
			t.Fatalf("instruction %d writes register %d", pc, insn.A)
		}
	}
}
