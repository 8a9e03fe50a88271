package eval

import (
	"errors"
	"fmt"
	"go/ast"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// RegReason holds the number of the Reason when evaluation fails.
const RegReason = vm.RegFirst

// Ending is how a call ends at a site.
type Ending uint8

// A line and an entry probe have NoEnd. At a call's entry the end is Pending.
const (
	NoEnd Ending = iota
	Pending
	Returned
	Panicked
	Overdue // it has outlasted the return sites, so only a least duration is known
)

// EndUnseen says why nothing is known of how an Overdue call ends.
const EndUnseen = "the call outlasted the probe's traps, so its end was not seen"

// Scope is what an expression can name at one site.
type Scope struct {
	Package   string     // the import path, for its variables, constants and types
	Function  string     // the full name
	Variables []Variable // the first of a name hides the others
	Arguments int        // how many of the variables, from the first, are arguments
	Results   []Variable // of a call probe
	Ending    Ending
	Kept      *Kept // what a call probe saves at entry
	// Unsettled, if set, says why package variables may not have the values that the source has given them.
	Unsettled *probes.Note
	// Stripped says why there are no names, in a build without debug info.
	Stripped string
}

// Compiler writes expressions into one program.
type Compiler struct {
	A       *vm.Asm
	Bin     *gobin.Binary
	Runtime *goruntime.Layout
	Redact  *redact.Rules
	Reasons *capture.Reasons
	When    *expr.Expr // the probe's condition, if it has one
	// Source, if set, returns that of the package with an import path.
	Source func(path string) Package

	routines routines
	wrappers map[*gobin.Type]getter

	// Blind is set when an expression needs a value that the site does not have.
	// The code is good all the same, and fails with that reason.
	Blind *probes.Refusal

	// Of the expression at hand.
	scope    *Scope
	expr     *expr.Expr
	node     ast.Node
	failed   vm.Label
	failures []failure
	scratch  int64
	bindings []binding
	keyName  ast.Node // the last that named a context's key
}

type failure struct {
	label  vm.Label
	reason int
}

// run calls write, whose code goes to failed with RegReason set if it cannot
// evaluate. A mistake comes back as a *probes.Refusal.
func (c *Compiler) run(s *Scope, e *expr.Expr, failed vm.Label, write func()) (err error) {
	c.scope, c.expr, c.node, c.failed, c.failures, c.scratch = s, e, nil, failed, nil, valuesAt
	c.bindings, c.keyName = nil, nil
	defer c.A.Scope()()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *probes.Refusal:
			err = r
		case error:
			if !errors.Is(r, vm.ErrRegisters) || e == nil {
				panic(r)
			}
			err = expr.Refusal(e.Errorf(e.Root, "the expression has too many parts; split it into watches"))
		default:
			panic(r)
		}
	}()
	write()
	if len(c.failures) > 0 {
		done := c.A.Label()
		c.A.Jump(done)
		for _, f := range c.failures {
			c.A.Bind(f.label)
			c.A.Set(RegReason, vm.Imm(f.reason))
			c.A.Jump(failed)
		}
		c.A.Bind(done)
	}
	return nil
}

// Condition writes code that falls through if e is true.
func (c *Compiler) Condition(s *Scope, e *expr.Expr, no, failed vm.Label) error {
	return c.run(s, e, failed, func() { c.branch(e.Root, no) })
}

// Evaluate writes code for e, and has use write what is done with its value.
func (c *Compiler) Evaluate(s *Scope, e *expr.Expr, failed vm.Label, use func(Value)) error {
	return c.run(s, e, failed, func() {
		v := c.value(e.Root)
		c.node = e.Root
		use(c.concrete(e.Root, v))
	})
}

// Show is Evaluate for a value that is only shown. It takes err for err.Error(),
// since a display has the text of more errors than the kernel can find, and id for id.String().
func (c *Compiler) Show(s *Scope, e *expr.Expr, failed vm.Label, use func(Value)) error {
	return c.run(s, e, failed, func() {
		root := ast.Unparen(e.Root)
		if x, method := receiver(root); (method == "Error" || method == "String") && len(c.packages(x)) == 0 {
			v := c.typed(x, c.value(x))
			if c.node = e.Root; method == "Error" && c.NillableError(v.Type) || method == "String" && isPrinted(v) {
				use(v)
				return
			}
		}
		v := c.concrete(e.Root, c.value(e.Root))
		if c.node = e.Root; v.hexGroups != nil {
			panic(c.mistake(e.Root, "the text of an ID cannot be converted for a watch; watch the ID"))
		}
		use(v)
	})
}

// isPrinted reports whether a value's display is what its String returns.
func isPrinted(v Value) bool {
	known := goruntime.Lookup(pointeeOf(v))
	return known.Stringer || known.HexGroups != nil
}

// Locate is Evaluate for a variable, whether or not an expression could name it.
func (c *Compiler) Locate(v Variable, failed vm.Label, use func(Value)) {
	_ = c.run(nil, nil, failed, func() { use(c.locate(v)) }) // only an expression can be refused
}

// RealType writes code that stores the address of the descriptor of a generic
// value's type, or 0 if it cannot be read. It is for use within Evaluate or Locate.
func (c *Compiler) RealType(v Value, to int64) {
	a := c.A
	defer a.Scope()()
	a.Store(vm.Imm(to), vm.RegZero)
	unknown := a.Label()
	defer a.Bind(unknown)
	if v.RealType.Unless != nil {
		v.RealType.Unless.jumpIfSeen(a, unknown)
	}
	if dict := v.RealType.Pieces; len(dict) > 0 && dict[0].Where == InRegister {
		a.JumpIf(vm.OpEq, dict[0].Reg, vm.RegZero, unknown) // the entry could not note it
	}
	if real := c.locate(c.computed(*v.RealType, func(probes.Note) vm.Label { return unknown })); real.Pieces[0].Where != Nowhere {
		a.Store(vm.Imm(to), c.word(real, 0, 8))
	}
}

// fail returns where to go when the node at hand cannot be evaluated.
func (c *Compiler) fail(code probes.Code, format string, args ...any) vm.Label {
	text := fmt.Sprintf(format, args...)
	if c.node != nil {
		text = c.expr.Text(c.node) + ": " + text
	}
	reason := c.Reasons.Add(probes.Note{Code: code, Reason: text})
	for _, f := range c.failures {
		if f.reason == reason {
			return f.label
		}
	}
	c.failures = append(c.failures, failure{c.A.Label(), reason})
	return c.failures[len(c.failures)-1].label
}

func (c *Compiler) blinded(why probes.Note) vm.Label {
	if c.Blind == nil && c.node != nil {
		c.Blind = expr.Refusal(c.expr.Errorf(c.node, "%s cannot be read here: %s", c.expr.Text(c.node), why.Reason))
	}
	return c.fail(why.Code, "%s", why.Reason)
}

// mistake returns the refusal to panic with.
func (c *Compiler) mistake(n ast.Node, format string, args ...any) *probes.Refusal {
	return expr.Refusal(c.expr.Errorf(n, format, args...))
}

func (c *Compiler) redacted(n ast.Node) *probes.Refusal {
	r := c.mistake(n, "%s is redacted, so no expression may read it", c.expr.Text(n))
	r.Code = probes.Redacted
	return r
}

// The compiler's part of scratch memory.
const (
	textBytes = 4096 // of a string that is compared or searched

	leftAt   = walk.TempEnd
	rightAt  = leftAt + textBytes + 8
	valuesAt = rightAt + textBytes + 8
)

// reserve returns scratch memory that lasts for the expression.
func (c *Compiler) reserve(size int64) int64 {
	at := c.scratch
	if c.scratch += (size + 7) &^ 7; c.scratch > vm.TempAt+vm.TempBytes {
		panic(vm.ErrRegisters)
	}
	return at
}
