package plan

import (
	"fmt"
	"go/ast"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A wantFunc says which variables are worth a keeper. With nil, none is.
type wantFunc func(name string, t *gobin.Type) locate.Want

// noType stands for the type of a variable that the build does not describe.
var noType = &gobin.Type{Kind: reflect.Invalid, Size: 1}

// viewAt returns the variables that are in scope at a site, in the frame whose stack pointer is in sp.
func (c *compiler) viewAt(site *locate.Site, sp vm.Reg, want wantFunc) (*view, error) {
	v := newView(point{Site: *site})
	v.lists[capture.Args], v.lists[capture.Locals] = nil, nil
	reading, err := site.Read(want)
	if err != nil {
		return nil, err
	}
	v.scope.Unsettled = reading.Unsettled
	v.reading = &recipes{compiler: c, Reading: reading, fn: site.Func, pc: site.PC, sp: sp}
	if !c.Binary.HasDWARF() {
		v.scope.Stripped, v.unknown[capture.Args], v.unknown[capture.Locals] = noDebugInfo.Reason, noDebugInfo, noDebugInfo
		return v, nil
	}
	if reading.Dict != nil {
		v.dict = new(v.reading.variable(eval.Uintptr, *reading.Dict))
	}
	for _, found := range reading.Variables {
		group := capture.Locals
		if found.Param && !found.Result {
			group = capture.Args
		}
		v.lists[group] = append(v.lists[group], c.local(v, site, found))
	}
	v.scope.Variables, v.scope.Arguments = slices.Concat(v.lists[capture.Args], v.lists[capture.Locals]), len(v.lists[capture.Args])
	c.hideCopies(v, site)
	return v, nil
}

func (c *compiler) local(v *view, site *locate.Site, found locate.Variable) eval.Variable {
	if found.Type == nil {
		return eval.Variable{Name: found.Name, Type: noType, Pieces: eval.Absent(1, *found.Now.Missing)}
	}
	if why := found.Now.Missing; why != nil {
		if line := site.ReadableAt(found); line != 0 {
			found.Now.Missing = &probes.Note{Code: why.Code, Reason: fmt.Sprintf("%s; it can be read at line %d", why.Reason, line)}
		}
	}
	name := func(value locate.Value) eval.Variable {
		variable := v.reading.variable(found.Type, value)
		variable.Name, variable.Line, variable.RealType = found.Name, found.Line, realType(v.dict, found.DictIndex)
		variable.Fetched = c.fetchesSecret(site, found)
		return variable
	}
	local := name(found.Now)
	local.Initial = new(name(found.Initial))
	return local
}

// wanted says what the probe shows or tests. A log or a metric takes only what its expressions name.
func (c *compiler) wanted(name string, t *gobin.Type) (w locate.Want) {
	if c.Redact.Named(name, t) != nil {
		w.Now = c.exprs.When != nil && mentions(c.exprs.When, name).Now // it may be compared with nil
		return w
	}
	w.Now = c.spec.Metric == nil && (c.exprs.Log == nil || c.walker.Traces() && hasContext(t))
	all := append(c.metricExpressions(), c.exprs.When)
	for _, e := range c.expressions() {
		all = append(all, e.Expr)
	}
	for _, e := range all {
		if e == nil {
			continue
		}
		own := mentions(e, name)
		w.Now, w.Initial = w.Now || own.Now || e != c.exprs.When && c.labelsSome(e, name, t), w.Initial || own.Initial
	}
	return w
}

func hasContext(t *gobin.Type) bool {
	return t.Path == "context.Context" || goruntime.Lookup(t).ContextField != ""
}

// mentions says how an expression uses a name.
func mentions(e *expr.Expr, name string) (w locate.Want) {
	ast.PreorderStack(e.Root, nil, func(n ast.Node, stack []ast.Node) bool {
		if id, ok := n.(*ast.Ident); !ok || id.Name != name {
			return true
		}
		var parent ast.Node
		if len(stack) > 0 {
			parent = stack[len(stack)-1]
		}
		if field, ok := parent.(*ast.SelectorExpr); ok && field.Sel == n {
			return true
		}
		initial := eval.IsInitial(parent)
		w.Now, w.Initial = w.Now || !initial, w.Initial || initial
		return true
	})
	return w
}

// labelsSome reports whether a variable's text could mark as secret one that an expression names.
func (c *compiler) labelsSome(e *expr.Expr, name string, t *gobin.Type) bool {
	variable := redact.Variable{Name: name, Type: t}
	for n := range ast.Preorder(e.Root) {
		id, ok := n.(*ast.Ident)
		if ok && c.Redact.Labels(variable, redact.Variable{Name: id.Name, Type: gobin.Predeclared("string")}) {
			return true
		}
	}
	return false
}
