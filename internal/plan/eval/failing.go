package eval

import (
	"go/ast"
	"go/token"
	"reflect"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Failures is a set of the ways in which a call can fail.
type Failures uint8

// The empty set stands for a condition that may hold for a call that succeeds.
const (
	ByError Failures = 1 << iota
	ByPanic
)

// Implies returns the failures of which a call must have one for a condition to hold.
func (c *Compiler) Implies(s *Scope, e *expr.Expr) Failures {
	if e == nil || Calls(e, "duration") { // which a call that is first seen as it fails does not have
		return 0
	}
	return c.implies(s, e.Root)
}

func (c *Compiler) implies(s *Scope, n ast.Expr) Failures {
	switch n := ast.Unparen(n).(type) {
	case *ast.CallExpr:
		switch name := calleeName(n); {
		case name == "panicked":
			return ByPanic
		case name == "failed", name == "errors.Is" && len(n.Args) == 2 && c.isLastResult(s, n.Args[0]) && !isNil(n.Args[1]):
			return ByError
		}
	case *ast.BinaryExpr:
		x, y := c.implies(s, n.X), c.implies(s, n.Y)
		switch {
		case n.Op == token.LAND && (x == 0 || y == 0), n.Op == token.LOR && x != 0 && y != 0:
			return x | y
		case n.Op == token.LAND:
			return min(x, y)
		case n.Op == token.NEQ && (c.isLastResult(s, n.X) && isNil(n.Y) || c.isLastResult(s, n.Y) && isNil(n.X)):
			return ByError
		}
	}
	return 0
}

func isNil(n ast.Expr) bool {
	name, ok := ast.Unparen(n).(*ast.Ident)
	return ok && name.Name == "nil"
}

// isLastResult reports whether n names a call's last result, and that is an error.
func (c *Compiler) isLastResult(s *Scope, n ast.Expr) bool {
	if !c.CanFail(s) {
		return false
	}
	last := len(s.Results) - 1
	switch n := ast.Unparen(n).(type) {
	case *ast.Ident:
		return s.lookup(n.Name) == &s.Results[last]
	case *ast.CallExpr:
		if calleeName(n) == "result" && len(n.Args) == 1 {
			index, ok := n.Args[0].(*ast.BasicLit)
			return ok && last < 10 && index.Value == string(rune('0'+last))
		}
	}
	return false
}

// CanFail reports whether a call's last result is an error.
func (c *Compiler) CanFail(s *Scope) bool {
	return len(s.Results) > 0 && c.NillableError(s.Results[len(s.Results)-1].Type)
}

// StartedAt is where a call of a probe on failures has a Started, in what is kept for its end.
const StartedAt = vm.KeptAt

// Started says how such a call came to be open.
type Started = vm.Imm

// A call that is Rejected is open only so that it is not taken for one whose entry was not seen.
const (
	AtEntry Started = iota
	AtFailure
	Rejected
)

// NewKeptWithStarted returns what a call keeps that starts with a Started.
func NewKeptWithStarted() *Kept { return &Kept{used: 8, hasStarted: true} }

// needEntry fails the evaluation if the call was first seen as it failed.
func (c *Compiler) needEntry() {
	if c.scope.Kept == nil || !c.scope.Kept.hasStarted {
		return
	}
	defer c.A.Scope()()
	unseen := c.fail(probes.Unreadable, "the call was first seen as it failed")
	c.A.JumpIf(vm.OpEq, c.A.Loaded(vm.Imm(StartedAt), 8), AtFailure, unseen)
}

// Unwrap writes code that replaces an error's two words with those of the one that it wraps,
// or goes to none if it does not wrap exactly one.
func (c *Compiler) Unwrap(err Variable, none vm.Label) {
	c.Locate(err, none, func(v Value) {
		a, found := c.A, c.A.Label()
		onHeld(c, v, c.dynamicType(v), c.unwrappers(), func(g getter, wrapper Value) {
			if g.result.Kind != reflect.Interface {
				a.Jump(none)
				return
			}
			for _, f := range g.path {
				wrapper = wrapper.part(f.Type, f.Offset)
			}
			table, data := c.word(wrapper, 0, 8), c.word(wrapper, 8, 8)
			a.Set(err.Pieces[0].Reg, table)
			a.Set(err.Pieces[1].Reg, data)
			a.Jump(found)
		})
		a.Jump(none)
		a.Bind(found)
	})
}
