// Package term names computed values, so that a value which the source
// describes can be recognised in the machine code.
//
// A term is an expression over 64-bit words. A Pool simplifies each to a normal
// form and keeps one copy, so equal IDs prove equal values. The source's
// (a+1)*2 and the machine's LEAQ 2(AX)(AX*1) both become 2·a + 2. Different
// IDs prove nothing.
package term

import (
	"fmt"
	"strings"
)

// ID identifies a term in its Pool.
type ID int32

// Unknown is a value of which nothing is known. So is whatever is made from it.
const Unknown ID = 0

// Op is what a term does with its arguments.
type Op uint8

// Leaves.
const (
	_     Op = iota
	Const    // K
	Bias     // how far the executable was moved when it was loaded
	CFA      // the stack pointer before the call of the function
	Entry    // what place K held when the function was entered
	Made     // what an instruction last produced, where we do not model it; K is a Pair
	Phi      // what a place held when a block was last entered; K is a Pair
	Word     // the present value of word K of the source's variables
	Fetch    // what place K holds at a site
	Kept     // what a keeper saved; K is a Pair of the keeper and the word
)

// Operations. A size is in bytes, and a truth value is 0 or 1.
const (
	Sum Op = iota + Kept + 1 // K plus each argument times its coefficient
	Mul
	MulHigh
	MulHighSigned
	Div
	DivSigned
	And
	Or
	Xor
	Shl // the count is taken modulo 64, here and in the next two
	Shr
	Sar
	Low    // the low K bytes
	Extend // the low K bytes, sign-extended
	IsZero
	Less
	Below  // unsigned
	Select // the second argument if the first is 1, and otherwise the third

	FloatAdd // K is the size of the float, down to FloatToInt
	FloatSub
	FloatMul
	FloatDiv
	FloatLess
	FloatLessEqual
	FloatEqual
	FloatFromInt
	FloatToInt
	FloatWiden
	FloatNarrow

	Load  // K bytes at an address, in a version of memory
	Store // the version of memory after K bytes are written: memory, address, value
	Deref // a Load that the source has yet to make; K is a Pair of its epoch and size
	Peek  // K bytes at an address, read at a site
	Flags // a CPU's condition flags; K is for that CPU to define
)

// Term is one node of an expression.
type Term struct {
	Op    Op
	K     int64
	Args  []ID
	Coefs []int64 // of a Sum
	// Bits is how many of the low bits can be set.
	Bits uint8
}

// Len is one more than the highest ID. A term's arguments have lower IDs than itself.
func (p *Pool) Len() int { return len(p.terms) }

// At returns a term, whose slices must not be changed.
func (p *Pool) At(x ID) Term { return p.terms[x] }

// Pair packs two numbers that are not negative into a K.
func Pair(a, b int) int64 { return int64(a)<<32 | int64(b) }

// Unpair undoes Pair.
func Unpair(k int64) (a, b int) { return int(k >> 32), int(uint32(k)) }

// Raw returns a term as it is given, with no simplification.
func (p *Pool) Raw(op Op, k int64, args ...ID) ID {
	if len(args) == 0 {
		return p.leaf(op, k)
	}
	return p.intern(Term{Op: op, K: k, Args: args})
}

// Const returns a constant.
func (p *Pool) Const(k int64) ID { return p.Raw(Const, k) }

// Bool returns a truth value.
func (p *Pool) Bool(b bool) ID {
	if b {
		return p.Const(1)
	}
	return p.Const(0)
}

// Constant returns the value of a term that is a constant.
func (p *Pool) Constant(x ID) (k int64, ok bool) { return p.terms[x].K, p.terms[x].Op == Const }

// Address returns where a link-time address is at run time.
func (p *Pool) Address(addr uint64) ID { return p.Offset(p.Raw(Bias, 0), int64(addr)) }

// Frame returns the address at an offset from the CFA.
func (p *Pool) Frame(offset int64) ID { return p.Offset(p.Raw(CFA, 0), offset) }

// Relative returns x's offset from a leaf, which is Bias or CFA, if x is no more than that.
func (p *Pool) Relative(x ID, to Op) (offset int64, ok bool) {
	switch t := &p.terms[x]; t.Op {
	case Sum:
		return t.K, len(t.Args) == 1 && t.Coefs[0] == 1 && p.terms[t.Args[0]].Op == to
	case Const:
		return t.K, false
	default:
		return 0, t.Op == to
	}
}

// Rewrite replaces the parts of x for which replace answers, outermost first,
// and simplifies the rest again.
func (p *Pool) Rewrite(x ID, replace func(ID) (ID, bool)) ID {
	var done map[ID]ID
	var visit func(x ID) ID
	visit = func(x ID) ID {
		if y, ok := done[x]; ok {
			return y
		}
		y, replaced := replace(x)
		if len(p.terms[x].Args) == 0 {
			if !replaced {
				return x
			}
			return y
		}
		if !replaced {
			args := append([]ID(nil), p.terms[x].Args...)
			for i := range args {
				args[i] = visit(args[i])
			}
			y = p.With(x, args)
		}
		if done == nil {
			done = map[ID]ID{}
		}
		done[x] = y
		return y
	}
	return visit(x)
}

// Visit calls enter once for each part of x, and goes into those for which it returns true.
func (p *Pool) Visit(x ID, enter func(ID) bool) {
	seen := map[ID]bool{}
	for work := []ID{x}; len(work) > 0; {
		x, work = work[len(work)-1], work[:len(work)-1]
		if !seen[x] && enter(x) {
			work = append(work, p.terms[x].Args...)
		}
		seen[x] = true
	}
}

var opNames = strings.Fields(`? const bias cfa entry made phi word fetch kept sum mul mulhigh mulhighs div divs and or xor shl shr sar
	low extend iszero less below select fadd fsub fmul fdiv fless fle feq fromint toint widen narrow load store deref peek flags`)

// String prints the top of a term, for tests and for debugging.
func (p *Pool) String(x ID) string { return p.print(x, 6) }

func (p *Pool) print(x ID, depth int) string {
	t := p.terms[x]
	var parts []string
	for i, arg := range t.Args {
		text := "…"
		if depth > 0 {
			text = p.print(arg, depth-1)
		}
		if t.Op == Sum && t.Coefs[i] != 1 {
			text = fmt.Sprint(t.Coefs[i], "·", text)
		}
		parts = append(parts, text)
	}
	switch a, b := Unpair(t.K); t.Op {
	case 0:
		return "?"
	case Const:
		return fmt.Sprint(t.K)
	case Made, Phi, Kept:
		return fmt.Sprintf("%s%d.%d", opNames[t.Op], a, b)
	case Sum:
		return fmt.Sprintf("(%s + %d)", strings.Join(parts, " + "), t.K)
	default:
		return fmt.Sprintf("%s%d(%s)", opNames[t.Op], t.K, strings.Join(parts, ", "))
	}
}
