package eval

import (
	"go/ast"
	"go/token"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// An argument means its value at entry. So in an expression that needs the
// call's end, each largest part that needs only arguments is evaluated at
// entry, and kept: a word that is 0 or the reason why it failed, then its value.

// keptTextBytes is how much of a string is kept.
const keptTextBytes = 96

// Kept is what one function's calls keep.
type Kept struct {
	slots      map[ast.Expr]slot
	used       int64
	hasStarted bool // at StartedAt
	// labels are where a word says, for each argument, whether its text names the results as secret.
	labels map[string]int64
}

type slot struct {
	at      int64
	t       *gobin.Type
	clipped bool
}

// Any reports whether anything is kept.
func (k *Kept) Any() bool { return k.used > 0 }

// operands returns the parts of n that are values.
func operands(n ast.Expr) []ast.Expr {
	switch n := n.(type) {
	case *ast.ParenExpr:
		return []ast.Expr{n.X}
	case *ast.SelectorExpr:
		return []ast.Expr{n.X}
	case *ast.StarExpr:
		return []ast.Expr{n.X}
	case *ast.UnaryExpr:
		return []ast.Expr{n.X}
	case *ast.TypeAssertExpr:
		return []ast.Expr{n.X}
	case *ast.BinaryExpr:
		return []ast.Expr{n.X, n.Y}
	case *ast.IndexExpr:
		return []ast.Expr{n.X, n.Index}
	case *ast.SliceExpr:
		return slices.DeleteFunc([]ast.Expr{n.X, n.Low, n.High}, func(e ast.Expr) bool { return e == nil })
	case *ast.CallExpr:
		if x, _ := receiver(n); x != nil && !isBuiltin(n) {
			return append([]ast.Expr{x}, n.Args...)
		}
		if calleeName(n) == "errors.As" && isBuiltin(n) { // the other only names a type
			return n.Args[:1]
		}
		return n.Args
	case *ast.FuncLit:
		if _, body := predicate(n); body != nil {
			return []ast.Expr{body}
		}
	}
	return nil
}

// inside returns the scope of n's operands. In it, the parameter of a function
// literal hides any variable, and is itself a late one or none at all.
func (s *Scope) inside(n ast.Expr, late bool) *Scope {
	parameter, body := predicate(n)
	if _, isLiteral := n.(*ast.FuncLit); !isLiteral || body == nil {
		return s
	}
	inner, name := *s, parameter.Names[0].Name
	hidden := func(v Variable) bool { return v.Name == name }
	inner.Variables = slices.DeleteFunc(slices.Clone(s.Variables), hidden)
	inner.Results = slices.DeleteFunc(slices.Clone(s.Results), hidden)
	if late {
		inner.Results = append(inner.Results, Variable{Name: name, Late: true})
	}
	return &inner
}

// needs reports whether n reads something of the call's entry, and of its end.
func (s *Scope) needs(n ast.Expr) (entry, end bool) {
	switch n := n.(type) {
	case *ast.Ident:
		v := s.lookup(n.Name)
		return v != nil && !v.Late, v != nil && v.Late
	case *ast.CallExpr:
		end = slices.Contains(endBuiltins, calleeName(n))
	}
	for _, part := range operands(n) {
		early, late := s.inside(n, false).needs(part)
		entry, end = entry || early, end || late
	}
	return entry, end
}

// Late reports whether e can be evaluated only when the call ends.
func (s *Scope) Late(e *expr.Expr) bool {
	_, end := s.needs(e.Root)
	return end && s.Ending != NoEnd
}

// Keep writes the code, at entry, that saves what a late expression needs.
func (c *Compiler) Keep(s *Scope, e *expr.Expr) error {
	if err := c.keepLabels(s, e); err != nil {
		return err
	}
	return c.keep(s, s, e, e.Root)
}

// keep does so for a part, whose names are looked up in names.
func (c *Compiler) keep(s, names *Scope, e *expr.Expr, n ast.Expr) error {
	entry, end := names.needs(n)
	if _, isLiteral := n.(*ast.FuncLit); isLiteral { // the slice is late, or the whole call would be kept
		end = true
	}
	if entry && end {
		for _, part := range operands(n) {
			if err := c.keep(s, names.inside(n, true), e, part); err != nil {
				return err
			}
		}
	}
	if !entry || end {
		return nil
	}
	a, at := c.A, vm.KeptAt+s.Kept.used
	failed, done := a.Label(), a.Label()
	err := c.run(s, e, failed, func() {
		v := c.concrete(n, c.value(n))
		c.node = n
		v = c.detach(v)
		s.Kept.used += 8 + c.save(n, v, at+8)
		if s.Kept.used > vm.KeptBytes {
			panic(c.mistake(n, "too much of the arguments would have to be kept until the return; compare them with constants"))
		}
		if s.Kept.slots == nil {
			s.Kept.slots = map[ast.Expr]slot{}
		}
		s.Kept.slots[n] = slot{at, v.Type, v.Clipped}
		a.Store(vm.Imm(at), vm.RegZero)
		a.Jump(done)
	})
	a.Bind(failed)
	a.Store(vm.Imm(at), RegReason)
	a.Bind(done)
	return err
}

// save stores v, and returns the bytes that it takes.
func (c *Compiler) save(n ast.Expr, v Value, at int64) int64 {
	a := c.A
	switch k := v.kind(); {
	case k == reflect.String:
		t := c.text(v)
		start := a.New(vm.Imm(at + 16))
		a.Store(vm.Imm(at), start)
		a.Store(vm.Imm(at+8), t.length)
		if t.where == InScratch {
			c.Store(Value{Pieces: []Piece{{Size: keptTextBytes, Where: InScratch, Reg: t.at}}}, at+16)
		} else {
			unreadable := c.fail(probes.Unreadable, "its text could not be read")
			a.Read(start, t.at, a.Calc(vm.OpMin, t.length, vm.Imm(keptTextBytes)), unreadable)
		}
		return 16 + keptTextBytes
	case k == reflect.Interface:
		a.Store(vm.Imm(at), c.word(v, 0, 8))
		a.Store(vm.Imm(at+8), c.word(v, 8, 8))
		return 16
	case k == reflect.Bool || gobin.IsInteger(k) || gobin.IsFloat(k) || isAddress(k):
		a.Store(vm.Imm(at), c.number(v))
		return 8
	}
	panic(c.tooLate(n))
}

// FilterEarly writes the code, after Keep, that rejects a call at its entry if
// what was kept already makes the condition false.
func (c *Compiler) FilterEarly(s *Scope, e *expr.Expr, no vm.Label) {
	for parts := []ast.Expr{e.Root}; len(parts) > 0; parts = parts[1:] {
		n := parts[0]
		if slot, ok := s.Kept.slots[n]; ok && slot.t.Kind == reflect.Bool {
			free := c.A.Scope()
			c.A.If(vm.OpEq, c.A.Loaded(vm.Imm(slot.at), 8), vm.RegZero, func() {
				c.A.JumpIf(vm.OpEq, c.A.Loaded(vm.Imm(slot.at+8), 1), vm.RegZero, no)
			})
			free()
			continue
		}
		_, paren := n.(*ast.ParenExpr)
		if and, ok := n.(*ast.BinaryExpr); paren || ok && and.Op == token.LAND {
			parts = append(parts, operands(n)...)
		}
	}
}

func (c *Compiler) isKept(n ast.Expr) bool {
	if c.scope.Ending < Returned {
		return false
	}
	_, ok := c.scope.Kept.slots[n]
	return ok
}

// restore returns a part of a late expression that was kept.
func (c *Compiler) restore(n ast.Expr) (Value, bool) {
	if !c.isKept(n) {
		return Value{}, false
	}
	slot := c.scope.Kept.slots[n]
	c.A.Load(RegReason, vm.Imm(slot.at), 8)
	c.A.JumpIf(vm.OpNe, RegReason, vm.RegZero, c.failed)
	return Value{
		Type: slot.t, Pieces: []Piece{{Size: slot.t.Size, Where: InScratch, At: slot.at + 8}}, kept: true, Clipped: slot.clipped,
	}, true
}

func (c *Compiler) tooLate(n ast.Node) *probes.Refusal {
	return c.mistake(n, "%s means its value at entry, and only a number, a pointer or a string can be kept until the return",
		c.expr.Text(n))
}

func (c *Compiler) notKept() vm.Label {
	return c.fail(probes.SizeLimit, "only the first %d bytes of an argument are kept until the return", keptTextBytes)
}
