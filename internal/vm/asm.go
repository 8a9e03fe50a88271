package vm

import (
	"errors"
	"math"
	"slices"
)

// ErrRegisters is what Temp panics with when none is left.
var ErrRegisters = errors.New("vm: out of registers")

// Operand is a Reg, an Imm, or what Reg.Plus returns.
type Operand interface{ operand() }

// Imm is a constant operand.
type Imm int64

type sum struct {
	reg Reg
	imm int64
}

// Plus returns the operand r+n.
func (r Reg) Plus(n int64) Operand { return sum{r, n} }

func (Reg) operand() {}
func (Imm) operand() {}
func (sum) operand() {}

// parts is no method, since calling one would move every operand to the heap.
func parts(o Operand) (Reg, int64) {
	switch o := o.(type) {
	case Reg:
		return o, 0
	case Imm:
		return RegZero, int64(o)
	}
	s := o.(sum)
	return s.reg, s.imm
}

// Label is a position in the code, which may be used before it is bound.
type Label int

// unbound is the position of a label that Bind has not been called for.
const unbound = math.MaxUint32

// Asm writes code. The zero value is ready, after a call of Registers.
type Asm struct {
	code      []Insn
	labels    []uint32 // the position of each Label
	uses      []int    // instructions whose Target is still a Label
	next, end int      // the registers that Temp has left

	subroutines map[string]Label // by name
	unwritten   []func()         // their bodies, in the order in which they were asked for
}

// Label returns a new, unbound label.
func (a *Asm) Label() Label {
	a.labels = append(a.labels, unbound)
	return Label(len(a.labels) - 1)
}

// Bind puts l at the next instruction.
func (a *Asm) Bind(l Label) { a.labels[l] = a.PC() }

// Here returns a label for the next instruction.
func (a *Asm) Here() Label {
	l := a.Label()
	a.Bind(l)
	return l
}

// PC returns the index of the next instruction.
func (a *Asm) PC() uint32 { return uint32(len(a.code)) }

// Subroutine returns the label of code that a program has once, however often it
// is asked for by that name. Code writes it last, so Rewind does not affect it.
// The body may use only the registers from RegLeaf to just before RegFirst.
func (a *Asm) Subroutine(name string, body func()) Label {
	if l, ok := a.subroutines[name]; ok {
		return l
	}
	if a.subroutines == nil {
		a.subroutines = map[string]Label{}
	}
	l := a.Label()
	a.subroutines[name] = l
	a.unwritten = append(a.unwritten, func() {
		a.Registers(RegLeaf, RegFirst-1)
		a.Bind(l)
		body()
	})
	return l
}

// Code resolves the labels and returns the program. The Asm is spent.
func (a *Asm) Code() []Insn {
	if len(a.unwritten) > 0 {
		a.Exit() // for code that runs off its end
	}
	for n := 0; n < len(a.unwritten); n++ { // one may ask for another
		a.unwritten[n]()
	}
	for _, i := range a.uses {
		in := &a.code[i]
		in.Target = a.labels[in.Target]
		if in.Target == unbound {
			panic("vm: a label was used and never bound")
		}
	}
	return a.code
}

// Rewind forgets the code from pc on.
func (a *Asm) Rewind(pc uint32) {
	a.code = a.code[:pc]
	kept, _ := slices.BinarySearch(a.uses, int(pc))
	a.uses = a.uses[:kept]
}

// Registers makes first to last the registers that Temp hands out.
func (a *Asm) Registers(first, last Reg) { a.next, a.end = int(first), int(last)+1 }

// Temp returns a register that is free until its Scope ends.
func (a *Asm) Temp() Reg {
	if a.next >= a.end {
		panic(ErrRegisters)
	}
	a.next++
	return Reg(a.next - 1)
}

// Scope returns a function that frees the registers taken in between.
func (a *Asm) Scope() func() {
	next := a.next
	return func() { a.next = next }
}

func (a *Asm) emit(in Insn) { a.code = append(a.code, in) }

func (a *Asm) emitTo(in Insn, to Label) {
	in.Target = uint32(to)
	a.uses = append(a.uses, len(a.code))
	a.emit(in)
}

// encode returns an instruction whose y is an operand. A constant that does not
// fit Imm is first loaded into regWide.
func (a *Asm) encode(op Op, dst, x Reg, y Operand) Insn {
	reg, imm := parts(y)
	if imm != int64(int32(imm)) {
		a.emit(Insn{Op: OpConst, A: regWide, Target: uint32(imm >> 32), Imm: int32(imm)})
		if reg != RegZero {
			a.emit(Insn{Op: OpAdd, A: regWide, B: regWide, C: reg})
		}
		reg, imm = regWide, 0
	}
	return Insn{Op: op, A: dst, B: x, C: reg, Imm: int32(imm)}
}

// encodeAccess returns an instruction that addresses memory as x+Imm.
func (a *Asm) encodeAccess(op Op, reg Reg, addr Operand, size int64) Insn {
	in := a.encode(op, reg, RegZero, addr)
	in.B, in.C = in.C, Reg(size)
	return in
}

// Do writes dst = x op y.
func (a *Asm) Do(op Op, dst, x Reg, y Operand) { a.emit(a.encode(op, dst, x, y)) }

// Set writes dst = y.
func (a *Asm) Set(dst Reg, y Operand) { a.Do(OpAdd, dst, RegZero, y) }

// New returns a temporary register set to y.
func (a *Asm) New(y Operand) Reg {
	r := a.Temp()
	a.Set(r, y)
	return r
}

// Calc returns a temporary register set to x op y.
func (a *Asm) Calc(op Op, x Reg, y Operand) Reg {
	r := a.Temp()
	a.Do(op, r, x, y)
	return r
}

// Jump goes to l.
func (a *Asm) Jump(l Label) { a.JumpIf(OpEq, RegZero, RegZero, l) }

// JumpIf goes to l if x op y.
func (a *Asm) JumpIf(op Op, x Reg, y Operand, l Label) { a.emitTo(a.encode(op, RegZero, x, y), l) }

// Not returns the opposite of a comparison. They are declared in pairs.
func (op Op) Not() Op { return OpEq + ((op - OpEq) ^ 1) }

// If runs body if x op y.
func (a *Asm) If(op Op, x Reg, y Operand, body func()) {
	defer a.Scope()()
	end := a.Label()
	a.JumpIf(op.Not(), x, y, end)
	body()
	a.Bind(end)
}

// For runs body while i is below end, adding step to i each time. The body may
// jump to the label that it is given to go on to the next round.
func (a *Asm) For(i Reg, end, step Operand, body func(next Label)) {
	defer a.Scope()()
	next, done := a.Label(), a.Label()
	a.JumpIf(OpNotBelow, i, end, done)
	top := a.Here()
	body(next)
	a.Bind(next)
	a.Do(OpAdd, i, i, step)
	a.JumpIf(OpBelow, i, end, top)
	a.Bind(done)
}

// Call goes to l, with the way back in link.
func (a *Asm) Call(link Reg, l Label) { a.emitTo(Insn{Op: OpCall, A: link}, l) }

// Goto goes to the instruction whose index is in r.
func (a *Asm) Goto(r Reg) { a.emit(Insn{Op: OpGoto, B: r}) }

// Exit ends the hit.
func (a *Asm) Exit() { a.emit(Insn{Op: OpExit}) }
