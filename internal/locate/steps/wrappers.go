package steps

import (
	"go/ast"
	"math"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// wrapper lowers a function that the compiler made up, around the one that may be inlined in it.
func (l *lowerer) wrapper() {
	l.instance = l.newInstance(nil, 0, l.body.Func.Name)
	l.beginLines(0, math.MaxInt)
	args := l.arrive()
	var inner []int32
	for node, call := range l.body.Inlined {
		if l.body.Node[call.At] < 0 {
			inner = append(inner, node)
		}
	}
	if len(inner) == 1 {
		if callee := l.prepare(inner[0]); callee != nil {
			l.inline(callee, l.handedOn(callee, args), nil)
		}
	}
	l.emit(Step{Can: Anything})
	l.emit(Step{Exit: true, Next: []int{}})
}

// handedOn returns the arguments with which a wrapper calls its function.
func (l *lowerer) handedOn(c *callee, args arguments) []value {
	values, name := make([]value, len(c.shape.params)), l.body.Func.Name
	if gobin.IsClosure(name) {
		if l.savesEveryArgument(c) {
			l.savedArguments(c, args, values)
		}
		return values
	}
	if len(args.values) == len(values) && LastName(name) == LastName(c.function) {
		copy(values, args.values)
	}
	if c.isMethod() && len(values) > 0 {
		values[0] = l.receiver(values[0], c.types[0])
	}
	return values
}

// savesEveryArgument reports whether the wrapper is that of a go or a defer
// statement whose operands are all variables, or parts of them. A constant would not be saved.
func (l *lowerer) savesEveryArgument(c *callee) bool {
	file, err := l.sources.File(l.body.Func.File)
	if _, declared := c.node.(*ast.FuncDecl); err != nil || !declared || strings.Contains(c.function, "[") {
		return false
	}
	calls := file.postponed[l.body.Func.Line]
	if len(calls) != 1 || calleeName(calls[0].Fun) != LastName(c.function) {
		return false
	}
	operands := slices.Clone(calls[0].Args)
	if method, ok := calls[0].Fun.(*ast.SelectorExpr); ok && c.isMethod() {
		operands = append(operands, method.X)
	}
	variadic := slices.ContainsFunc(c.shape.params, func(p formal) bool {
		_, dots := p.typ.(*ast.Ellipsis)
		return dots
	})
	return !variadic && len(operands) == len(c.types) && !slices.ContainsFunc(operands, func(e ast.Expr) bool { return !isOfVariable(e) })
}

func isOfVariable(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Obj != nil && e.Obj.Kind == ast.Var
	case *ast.SelectorExpr:
		return isOfVariable(e.X)
	case *ast.IndexExpr:
		return isOfVariable(e.X)
	case *ast.UnaryExpr:
		return isOfVariable(e.X)
	}
	return false
}

// savedArguments reads the arguments from the wrapper's closure, where they follow the code pointer as a struct's fields do.
func (l *lowerer) savedArguments(c *callee, args arguments, values []value) {
	offset := int64(8)
	for i, t := range c.types {
		if t == nil || t.Size == 0 || !FitsRegisters(t) {
			return
		}
		leaves, _ := t.Leaves()
		var align int64
		for _, leaf := range leaves {
			align = max(align, leaf.Size)
		}
		offset += -offset & (align - 1)
		values[i] = l.stable(l.at(t, l.Offset(args.context, offset)))
		offset += t.Size
	}
}
