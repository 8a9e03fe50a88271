package steps

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

func (l *lowerer) unary(e *ast.UnaryExpr, want *gobin.Type) value {
	if e.Op == token.AND {
		return l.addressOf(e.X, exactly(want))
	}
	x := l.operand(e.X, nil)
	switch {
	case e.Op == token.ARROW:
		l.emit(Step{Can: Helps | Stores | l.take()})
		l.epoch++
		if x.kind() == reflect.Chan {
			return value{t: x.t.Elem()}
		}
		return value{}
	case x.constant != nil && x.t == nil:
		if kind := x.constant.Kind(); (e.Op == token.NOT) != (kind == constant.Bool) ||
			kind == constant.String || e.Op == token.XOR && kind != constant.Int {
			return value{}
		}
		return value{constant: constant.UnaryOp(e.Op, x.constant, 0)}
	case e.Op == token.ADD:
		return x.unassignable()
	case e.Op == token.NOT && x.kind() == reflect.Bool:
		return scalar(x.t, l.Not(l.word(x, 0)))
	case e.Op == token.SUB && gobin.IsFloat(x.kind()) && x.constant != nil:
		return l.typed(constant.UnaryOp(e.Op, x.constant, 0), x.t)
	case e.Op == token.SUB && gobin.IsFloat(x.kind()):
		return scalar(x.t, l.Low(l.Binary(term.Xor, l.word(x, 0), l.Const(1<<(8*x.t.Size-1))), x.t.Size))
	case e.Op == token.SUB && gobin.IsInteger(x.kind()):
		return l.integer(x.t, l.Scale(l.word(x, 0), -1))
	case e.Op == token.XOR && gobin.IsInteger(x.kind()):
		return l.integer(x.t, l.Sub(l.Const(-1), l.word(x, 0)))
	}
	return value{t: x.t}
}

// integer cuts a result to its type. One that is constant stays so.
func (l *lowerer) integer(t *gobin.Type, x term.ID) value {
	v := scalar(t, l.Low(x, t.Size))
	if k, ok := l.Constant(l.number(v)); ok && gobin.IsSigned(t.Kind) {
		v.constant = constant.MakeInt64(k)
	} else if ok {
		v.constant = constant.MakeUint64(uint64(k))
	}
	return v
}

func (l *lowerer) binary(e *ast.BinaryExpr, want *gobin.Type) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		return l.logical(e)
	}
	if isComparison(e.Op) {
		want = nil
	}
	want = exactly(want)
	if e.Op == token.ADD {
		return l.sum(e, want)
	}
	x := l.operand(e.X, want)
	if e.Op == token.SHL || e.Op == token.SHR {
		return l.operate(e.Op, x, l.operand(e.Y, nil), want)
	}
	return l.operate(e.Op, x, l.operand(e.Y, cmp.Or(exactly(x.t), want)), want)
}

// sum takes a chain of additions as one, since one call joins all the strings of such a chain.
func (l *lowerer) sum(e *ast.BinaryExpr, want *gobin.Type) value {
	var chain func(e ast.Expr) value
	chain = func(e ast.Expr) value {
		defer l.nest()()
		add, ok := ast.Unparen(e).(*ast.BinaryExpr)
		if !ok || add.Op != token.ADD {
			return l.operand(e, want)
		}
		x := chain(add.X)
		want = cmp.Or(x.t, want)
		y := chain(add.Y)
		if t := cmp.Or(x.t, y.t, want, l.defaulted(x).t, l.defaulted(y).t); t != nil &&
			t.Kind == reflect.String && (x.constant == nil || y.constant == nil) {
			return value{t: t}
		}
		return l.operate(token.ADD, x, y, want)
	}
	v := chain(e)
	if v.kind() == reflect.String && v.constant == nil {
		return l.concatenation(v.t)
	}
	return v
}

func (l *lowerer) concatenation(t *gobin.Type) value {
	l.needs |= Branches
	return value{t: t, words: l.help(Helper{Prefix: "concatstring"}, pointerLeaf, intLeaf)}
}

// logical gives && and || a value.
func (l *lowerer) logical(e *ast.BinaryExpr) value {
	result := l.temporary(boolType)
	l.flush()
	short, on := l.condition(e.X)
	if e.Op == token.LAND {
		short, on = on, short
	}
	l.join(short)
	l.emit(Step{Sets: []Set{{result.Words[0], l.Bool(e.Op == token.LOR)}}})
	short = l.leave()
	l.join(on)
	// Where the value is only tested, the compiler may branch on this operand itself.
	y := l.defaulted(l.operand(e.Y, boolType))
	l.emit(Step{Can: l.take(), Sets: []Set{{result.Words[0], l.word(y, 0)}}})
	l.join(short)
	return l.variable(result).unassignable()
}

// operate applies a binary operator. The type that the context wants serves an untyped constant that is shifted.
func (l *lowerer) operate(op token.Token, x, y value, want *gobin.Type) value {
	shifts := op == token.SHL || op == token.SHR
	if x.constant != nil && y.constant != nil {
		t := x.t
		if !shifts {
			t = cmp.Or(x.t, y.t)
		}
		return l.fold(op, x.constant, y.constant, t)
	}
	if shifts {
		if x.constant != nil && x.t == nil {
			x = l.convert(x, want)
		}
		return l.shift(op, x, l.number(y))
	}
	if isComparison(op) {
		return scalar(boolType, l.compare(op, x, y))
	}
	t := cmp.Or(x.t, y.t)
	if t == nil {
		l.needs |= Helps | Stores | Branches
		return value{}
	}
	switch x, y = l.convert(x, t), l.convert(y, t); {
	case gobin.IsInteger(t.Kind):
		return scalar(t, l.Low(l.arithmetic(op, x, y), t.Size))
	case gobin.IsFloat(t.Kind):
		ops := map[token.Token]term.Op{
			token.ADD: term.FloatAdd, token.SUB: term.FloatSub, token.MUL: term.FloatMul, token.QUO: term.FloatDiv,
		}
		if floatOp, ok := ops[op]; ok {
			return scalar(t, l.Float(floatOp, t.Size, l.word(x, 0), l.word(y, 0)))
		}
	case t.Kind == reflect.String:
		return l.concatenation(t)
	}
	l.needs |= Helps
	return value{t: t}
}

// fold computes with constants, whose type is t or none. The source has been compiled, but may still be anything.
func (l *lowerer) fold(op token.Token, x, y constant.Value, t *gobin.Type) (v value) {
	const maxBits, maxText = 1024, 1 << 16
	defer func() {
		if recover() != nil { // go/constant panics on operands that do not fit an operator
			v = value{t: t}
		}
	}()
	if t != nil && op != token.SHL && op != token.SHR {
		x, y = l.typed(x, t).constant, l.typed(y, t).constant
	}
	var k constant.Value
	switch {
	case isComparison(op):
		return value{constant: constant.MakeBool(constant.Compare(x, op, y))}
	case op == token.SHL || op == token.SHR:
		count, _ := constant.Uint64Val(constant.ToInt(y))
		k = constant.Shift(constant.ToInt(x), op, uint(min(count, maxBits)))
	case op == token.QUO && (t != nil && gobin.IsInteger(t.Kind) || t == nil && x.Kind() == constant.Int && y.Kind() == constant.Int):
		k = constant.BinaryOp(x, token.QUO_ASSIGN, y)
	default:
		k = constant.BinaryOp(x, op, y)
	}
	switch {
	case k.Kind() == constant.Unknown,
		k.Kind() == constant.Int && constant.BitLen(k) > maxBits,
		k.Kind() == constant.String && len(constant.StringVal(k)) > maxText:
		return value{t: t}
	case t != nil:
		return l.typed(k, t)
	}
	return value{constant: k}
}

func (l *lowerer) arithmetic(op token.Token, x, y value) term.ID {
	a, b := l.word(x, 0), l.word(y, 0)
	switch op {
	case token.ADD:
		return l.Add(a, b)
	case token.SUB:
		return l.Sub(a, b)
	case token.MUL:
		return l.Binary(term.Mul, a, b)
	case token.AND:
		return l.Binary(term.And, a, b)
	case token.OR:
		return l.Binary(term.Or, a, b)
	case token.XOR:
		return l.Binary(term.Xor, a, b)
	case token.AND_NOT:
		return l.Binary(term.And, a, l.Sub(l.Const(-1), b))
	default:
	}
	divide := term.Div
	if a, b = l.number(x), l.number(y); gobin.IsSigned(x.kind()) {
		divide = term.DivSigned
	}
	if y.constant == nil {
		l.needs |= Branches // round a division by -1, which can trap
	}
	quotient := l.Binary(divide, a, b)
	if op == token.QUO {
		return quotient
	}
	return l.Sub(a, l.Binary(term.Mul, quotient, b))
}

// shift follows Go, in which a count of 64 or more shifts everything out.
func (l *lowerer) shift(op token.Token, x value, count term.ID) value {
	if !gobin.IsInteger(x.kind()) {
		return value{t: x.t}
	}
	a, inRange := l.number(x), l.Binary(term.Below, count, l.Const(64))
	var shifted term.ID
	switch {
	case op == token.SHL:
		shifted = l.Select(inRange, l.Binary(term.Shl, a, count), l.Const(0))
	case gobin.IsSigned(x.kind()):
		shifted = l.Binary(term.Sar, a, l.Select(inRange, count, l.Const(63)))
	default:
		shifted = l.Select(inRange, l.Binary(term.Shr, a, count), l.Const(0))
	}
	return scalar(x.t, l.Low(shifted, x.t.Size))
}

// explicit applies a conversion.
func (l *lowerer) explicit(v value, t *gobin.Type) value {
	if t == nil || v.isNil || t.Kind == reflect.Interface {
		return l.convert(v, t)
	}
	if v.constant != nil {
		if typed := l.typed(v.constant, t); typed.constant != nil {
			return typed
		}
		v = l.defaulted(v)
	}
	isWord := func(k reflect.Kind) bool {
		return k == reflect.Pointer || k == reflect.UnsafePointer || k == reflect.Uintptr
	}
	switch from, to := v.kind(), t.Kind; {
	case gobin.IsInteger(from) && gobin.IsInteger(to):
		return scalar(t, l.Low(l.number(v), t.Size))
	case gobin.IsInteger(from) && gobin.IsFloat(to) && (gobin.IsSigned(from) || v.t.Size < 8):
		return scalar(t, l.Float(term.FloatFromInt, t.Size, l.number(v)))
	case gobin.IsFloat(from) && gobin.IsSigned(to) && t.Size == 8:
		return scalar(t, l.Float(term.FloatToInt, v.t.Size, l.word(v, 0)))
	case from == reflect.Float32 && to == reflect.Float64:
		return scalar(t, l.Float(term.FloatWiden, 4, l.word(v, 0)))
	case from == reflect.Float64 && to == reflect.Float32:
		return scalar(t, l.Float(term.FloatNarrow, 8, l.word(v, 0)))
	case isWord(from) && isWord(to) && from != reflect.Uintptr && to != reflect.Uintptr: // a number does not move with the stack
		return scalar(t, l.word(v, 0))
	case from == reflect.Slice && to == reflect.String && v.t.Elem().Size == 1:
		return value{t: t, words: l.help(Helper{Prefix: "slicebytetostring"}, pointerLeaf, intLeaf)}
	case from == reflect.String && to == reflect.Slice:
		l.needs |= Branches
		return value{t: t, words: l.help(Helper{Prefix: "stringtoslice"}, pointerLeaf, intLeaf, intLeaf)}
	case v.t != nil && sameLayout(v.t, t):
		return value{t: t, words: l.load(v).words}
	}
	l.needs |= Helps | Stores | Branches
	return value{t: t}
}
