package plan

import (
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/internal/vm/softfloat"
	"github.com/borescope/borescope/probes"
)

var (
	unreadable = probes.Note{Code: probes.Unreadable, Reason: "its memory could not be read"}
	outOfRange = probes.Note{
		Code: probes.OptimizedOut, Reason: "it would have to be worked out from a float that does not fit it, on which CPUs differ",
	}
)

// A termWriter writes the code that evaluates terms at one instruction.
type termWriter struct {
	*recipes
	cfa  int64 // above the stack pointer
	work int64 // scratch memory, for what is recalled
	fail func(probes.Note) vm.Label
}

var (
	integerOps = map[term.Op]vm.Op{
		term.Mul: vm.OpMul, term.Div: vm.OpDiv, term.And: vm.OpAnd, term.Or: vm.OpOr, term.Xor: vm.OpXor,
		term.Shl: vm.OpShl, term.Shr: vm.OpShr, term.Sar: vm.OpSar,
	}
	floatOps = map[term.Op]func(a *vm.Asm, size int64, dst, x, y vm.Reg){
		term.FloatAdd: softfloat.Add, term.FloatSub: softfloat.Sub, term.FloatMul: softfloat.Mul, term.FloatDiv: softfloat.Div,
		term.FloatLess: softfloat.Less, term.FloatLessEqual: softfloat.LessEqual, term.FloatEqual: softfloat.Equal,
	}
)

// write returns a new register that has a term's value.
func (w *termWriter) write(x term.ID) vm.Reg {
	a, t, dst := w.a, w.Pool.At(x), w.a.Temp()
	defer a.Scope()()
	switch t.Op {
	case term.Const:
		a.Set(dst, vm.Imm(t.K))
	case term.Bias:
		a.Set(dst, vm.RegBias)
	case term.CFA:
		a.Set(dst, w.sp.Plus(w.cfa))
	case term.Fetch:
		reg, _ := w.arch.Numbered(int(t.K))
		a.Set(dst, reg)
	case term.Peek:
		a.Peek(dst, w.write(t.Args[0]), t.K, w.fail(unreadable))
	case term.Kept:
		keeper, word := term.Unpair(t.K)
		w.kept(dst, keeper, word)
	case term.Sum:
		a.Set(dst, vm.Imm(t.K))
		for i, arg := range t.Args {
			free, addend := a.Scope(), w.write(arg)
			if t.Coefs[i] != 1 {
				a.Do(vm.OpMul, addend, addend, vm.Imm(t.Coefs[i]))
			}
			a.Do(vm.OpAdd, dst, dst, addend)
			free()
		}
	case term.Select: // only the way that is taken may be readable
		otherwise, done := a.Label(), a.Label()
		a.JumpIf(vm.OpEq, w.write(t.Args[0]), vm.RegZero, otherwise)
		a.Set(dst, w.write(t.Args[1]))
		a.Jump(done)
		a.Bind(otherwise)
		a.Set(dst, w.write(t.Args[2]))
		a.Bind(done)
	default:
		if len(t.Args) == 1 {
			w.unary(t, dst, w.write(t.Args[0]))
		} else {
			w.binary(t, dst, w.write(t.Args[0]), w.write(t.Args[1]))
		}
	}
	return dst
}

func (w *termWriter) unary(t term.Term, dst, x vm.Reg) {
	a, unused := w.a, vm.Imm(64-8*t.K)
	switch t.Op {
	case term.Low:
		a.Do(vm.OpShr, dst, a.Calc(vm.OpShl, x, unused), unused)
	case term.Extend:
		a.Do(vm.OpSar, dst, a.Calc(vm.OpShl, x, unused), unused)
	case term.IsZero:
		w.truth(dst, vm.OpEq, x, vm.RegZero)
	case term.FloatFromInt:
		softfloat.FromInt(a, t.K, dst, x, true)
	case term.FloatToInt:
		softfloat.ToInt(a, t.K, dst, x, 8, true, w.fail(outOfRange))
	case term.FloatWiden:
		softfloat.Widen(a, dst, x)
	default:
		softfloat.Narrow(a, dst, x)
	}
}

// binary may change x and y.
func (w *termWriter) binary(t term.Term, dst, x, y vm.Reg) {
	a := w.a
	sign := func(r vm.Reg) vm.Reg { return a.Calc(vm.OpSar, r, vm.Imm(63)) }
	negateIf := func(r, mask vm.Reg) { a.Do(vm.OpSub, r, a.Calc(vm.OpXor, r, mask), mask) }
	switch t.Op {
	case term.Less:
		w.truth(dst, vm.OpLess, x, y)
	case term.Below:
		w.truth(dst, vm.OpBelow, x, y)
	case term.DivSigned:
		negative := a.Calc(vm.OpXor, sign(x), sign(y))
		negateIf(x, sign(x))
		negateIf(y, sign(y))
		a.Do(vm.OpDiv, dst, x, y)
		negateIf(dst, negative)
	case term.MulHigh:
		w.mulHigh(dst, x, y)
	case term.MulHighSigned:
		w.mulHigh(dst, x, y)
		a.Do(vm.OpSub, dst, dst, a.Calc(vm.OpAnd, sign(x), y))
		a.Do(vm.OpSub, dst, dst, a.Calc(vm.OpAnd, sign(y), x))
	default:
		if op, ok := integerOps[t.Op]; ok {
			a.Do(op, dst, x, y)
		} else {
			floatOps[t.Op](a, t.K, dst, x, y)
		}
	}
}

func (w *termWriter) truth(dst vm.Reg, op vm.Op, x, y vm.Reg) {
	w.a.Set(dst, vm.RegZero)
	w.a.If(op, x, y, func() { w.a.Set(dst, vm.Imm(1)) })
}

// mulHigh multiplies by halves, as on paper, and keeps the top 64 bits.
func (w *termWriter) mulHigh(dst, x, y vm.Reg) {
	a := w.a
	low := func(r vm.Reg) vm.Reg { return a.Calc(vm.OpAnd, r, vm.Imm(1<<32-1)) }
	high := func(r vm.Reg) vm.Reg { return a.Calc(vm.OpShr, r, vm.Imm(32)) }
	x0, x1, y0, y1 := low(x), high(x), low(y), high(y)
	first := a.Calc(vm.OpAdd, a.Calc(vm.OpMul, x1, y0), high(a.Calc(vm.OpMul, x0, y0)))
	second := a.Calc(vm.OpAdd, a.Calc(vm.OpMul, x0, y1), low(first))
	a.Do(vm.OpAdd, dst, a.Calc(vm.OpMul, x1, y1), a.Calc(vm.OpAdd, high(first), high(second)))
}
