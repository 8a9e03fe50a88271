// Package eval type-checks a probe's expressions against a binary, and writes
// the bytecode that evaluates them at a site.
package eval

import (
	"go/constant"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Where says what holds a Piece.
type Where uint8

// The address of a piece in memory is Reg plus At.
const (
	Nowhere Where = iota // Missing says why
	InRegister
	InTarget
	InScratch
)

// Piece is a run of a value's bytes. Padding has none.
type Piece struct {
	Offset, Size int64 // in the value
	Where        Where
	Reg          vm.Reg
	At           int64 // in a register, the bytes below it
	Missing      *probes.Note
}

// Variable is a name in scope at a site.
type Variable struct {
	Name   string
	Line   int // of its declaration, if it is seen from a line
	Type   *gobin.Type
	Pieces []Piece
	// With Hops, Pieces hold an address. Each hop adds to it and leads to the
	// next address, and the last to the variable.
	Hops []int64
	// RealType holds the descriptor of the type that a generic shape stands for.
	RealType *Variable
	// Late marks what is known only when the call ends.
	Late bool
	// Fetched marks a local whose declaration fetches a secret.
	Fetched bool
	// Compute, if set, writes code that must run before Pieces are read. It puts
	// those that are InScratch at an offset, and may use WorkBytes at another.
	Compute func(to, work int64, fail func(probes.Note) vm.Label)
	// Doubtful marks one that is shown only if its pointers are nil or static.
	Doubtful bool
	// Initial has the value with which it was passed or declared. It is nil at a function's entry.
	Initial *Variable
	// Unless, if set, tells the hits at which Pieces hold garbage.
	Unless *Sign
}

// WorkBytes is the scratch memory that a Variable's Compute may use.
const WorkBytes = 6 * vm.KeepBytes

// Sign is a register that holds a certain address of the executable.
type Sign struct {
	Reg  vm.Reg
	Addr uint64
	Why  probes.Note
}

func (s *Sign) jumpIfSeen(a *vm.Asm, to vm.Label) {
	defer a.Scope()()
	a.JumpIf(vm.OpEq, s.Reg, vm.RegBias.Plus(int64(s.Addr)), to)
}

// Value is the result of an expression.
type Value struct {
	Type     *gobin.Type // nil for an untyped constant and for nil
	Pieces   []Piece
	RealType *Variable
	// Clipped marks a part of a text that has left its whole, which may go on after it.
	Clipped bool

	whole    *whole // of a part of a text, or a buffer
	constant constant.Value
	isNil    bool
	// kept marks a value saved at entry. A kept string points into scratch
	// memory, and any other reference may lead to what has since changed.
	kept bool
	// hexGroups marks the text of an ID, which points into scratch memory too. They are as in goruntime.Known.
	hexGroups []int64
}

// Absent returns the pieces of a value that is nowhere.
func Absent(size int64, why probes.Note) []Piece {
	return []Piece{{Size: max(size, 1), Missing: &why}}
}

// Words returns the pieces of a value that is in these registers.
func Words(regs ...vm.Reg) []Piece {
	pieces := make([]Piece, len(regs))
	for i, r := range regs {
		pieces[i] = Piece{Offset: 8 * int64(i), Size: 8, Where: InRegister, Reg: r}
	}
	return pieces
}

// At returns the value of type t at an address of the target.
func At(t *gobin.Type, reg vm.Reg, at int64) Value {
	return Value{Type: t, Pieces: []Piece{{Size: t.Size, Where: InTarget, Reg: reg, At: at}}}
}

func inScratch(t *gobin.Type, at int64) Value {
	return Value{Type: t, Pieces: []Piece{{Size: t.Size, Where: InScratch, At: at}}}
}

func scalar(t *gobin.Type, r vm.Reg) Value {
	return Value{Type: t, Pieces: []Piece{{Size: t.Size, Where: InRegister, Reg: r}}}
}

// part returns the value of type t at an offset within v.
func (v Value) part(t *gobin.Type, offset int64) Value {
	return Value{Type: t, Pieces: clip(v.Pieces, offset, t.Size)}
}

func clip(pieces []Piece, offset, size int64) []Piece {
	var out []Piece
	for _, p := range pieces {
		if start, end := max(p.Offset, offset), min(p.Offset+p.Size, offset+size); start < end {
			p.At, p.Offset, p.Size = p.At+start-p.Offset, start-offset, end-start
			out = append(out, p)
		}
	}
	return out
}

func (v Value) kind() reflect.Kind {
	if v.Type == nil {
		return reflect.Invalid
	}
	return v.Type.Kind
}

// word reads up to 8 bytes of a value, zero-extended. The register may be the
// CPU's own copy, so it must not be written.
func (c *Compiler) word(v Value, offset, size int64) vm.Reg {
	a := c.A
	pieces := clip(v.Pieces, offset, size)
	if len(pieces) != 1 || pieces[0].Size != size {
		pieces = Absent(size, probes.Note{Code: probes.OptimizedOut, Reason: "the debug info locates only part of it here"})
	}
	switch p := pieces[0]; p.Where {
	case InTarget:
		return a.Peeked(p.Reg.Plus(p.At), size, c.fail(probes.Unreadable, "its memory could not be read"))
	case InScratch:
		return a.Loaded(p.Reg.Plus(p.At), size)
	case InRegister:
		if size == 8 {
			return p.Reg
		}
		r := a.Calc(vm.OpShl, p.Reg, vm.Imm(64-8*(p.At+size))) // the rest of a register is garbage
		a.Do(vm.OpShr, r, r, vm.Imm(64-8*size))
		return r
	default:
		a.Jump(c.blinded(*p.Missing))
		return vm.RegZero
	}
}

// Word returns a register that holds a value of 8 bytes. It is for use within
// Evaluate or Locate.
func (c *Compiler) Word(v Value) vm.Reg { return c.word(v, 0, 8) }

// number returns a scalar in a register, extended as its type says.
func (c *Compiler) number(v Value) vm.Reg {
	if v.constant != nil {
		return c.A.New(vm.Imm(constantBits(v)))
	}
	r := c.word(v, 0, v.Type.Size)
	if unused := vm.Imm(64 - 8*v.Type.Size); gobin.IsSigned(v.kind()) && unused > 0 {
		r = c.A.Calc(vm.OpShl, r, unused)
		c.A.Do(vm.OpSar, r, r, unused)
	}
	return r
}

// operand is number, without a register for a constant.
func (c *Compiler) operand(v Value) vm.Operand {
	if v.constant != nil {
		return vm.Imm(constantBits(v))
	}
	return c.number(v)
}

// computed writes a variable's Compute, and returns the variable with its pieces where they then are.
func (c *Compiler) computed(v Variable, fail func(probes.Note) vm.Label) Variable {
	if v.Compute == nil {
		return v
	}
	last := v.Pieces[len(v.Pieces)-1]
	to := c.reserve(0)
	if slices.ContainsFunc(v.Pieces, func(p Piece) bool { return p.Where == InScratch }) {
		to = c.reserve(last.Offset + last.Size + 8)
	}
	work := c.reserve(WorkBytes)
	v.Compute(to, work, fail)
	c.scratch, v.Compute, v.Pieces = work, nil, slices.Clone(v.Pieces)
	for i := range v.Pieces {
		if v.Pieces[i].Where == InScratch {
			v.Pieces[i].At += to
		}
	}
	return v
}

// locate follows a variable's hops.
func (c *Compiler) locate(v Variable) Value {
	v = c.computed(v, func(why probes.Note) vm.Label { return c.fail(why.Code, "%s", why.Reason) })
	if v.Unless != nil {
		v.Unless.jumpIfSeen(c.A, c.fail(v.Unless.Why.Code, "%s", v.Unless.Why.Reason))
	}
	value := Value{Type: v.Type, Pieces: v.Pieces}
	for _, hop := range v.Hops {
		if len(value.Pieces) > 0 && value.Pieces[0].Where == Nowhere {
			return Value{Type: v.Type, Pieces: Absent(v.Type.Size, *value.Pieces[0].Missing)}
		}
		value.Pieces = []Piece{{Size: 8, Where: InTarget, Reg: c.word(value, 0, 8), At: hop}}
	}
	if len(v.Hops) > 0 {
		value.Pieces[0].Size = v.Type.Size
	}
	value.RealType = v.RealType
	return value
}

// Store copies a value to scratch memory, with zeros for what is nowhere. It
// may write up to 7 bytes past the value's end.
func (c *Compiler) Store(v Value, to int64) {
	a := c.A
	for _, p := range v.Pieces {
		free := a.Scope()
		if p.Where == InTarget {
			a.Read(a.New(vm.Imm(to+p.Offset)), a.New(p.Reg.Plus(p.At)),
				vm.Imm(p.Size), c.fail(probes.Unreadable, "its memory could not be read"))
			p.Size = 0
		}
		for done := int64(0); done < p.Size; done += 8 {
			word := vm.RegZero
			switch {
			case p.Where == InRegister && p.At == 0:
				word = p.Reg
			case p.Where != Nowhere:
				word = c.word(v, p.Offset+done, min(8, p.Size-done))
			}
			a.Store(vm.Imm(to+p.Offset+done), word)
			free()
		}
		free()
	}
}
