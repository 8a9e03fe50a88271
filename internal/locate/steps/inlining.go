package steps

import (
	"go/ast"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

// A callee is a function that is about to be inlined.
type callee struct {
	*instance
	node  ast.Node
	shape shape
	types []*gobin.Type // of its parameters
}

func (c *callee) isMethod() bool {
	decl, ok := c.node.(*ast.FuncDecl)
	return ok && decl.Recv != nil
}

// prepare finds the source of an inlined call, or returns nil.
func (l *lowerer) prepare(node int32) *callee {
	call := l.body.Inlined[node]
	file, n, err := l.find(call)
	loop, isBody := n.(*ast.RangeStmt)
	if err != nil || call.Wrapper || isBody && l.ranges[loop] == nil || gobin.PackageOf(call.Name) == "sync/atomic" {
		return nil
	}
	return l.newCallee(file, n, l.Copies[node], call.Name)
}

func (l *lowerer) newCallee(file *File, n ast.Node, copied Copy, symbol string) *callee {
	lit, isLiteral := n.(*ast.FuncLit)
	loop, isBody := n.(*ast.RangeStmt)
	c := &callee{instance: l.newInstance(file, copied, symbol), node: n, shape: shapeOf(n)}
	if outer := l.literals[lit]; isLiteral && outer != nil {
		c.outer, c.pkg = outer, outer.pkg
	}
	if c.stmts = c.shape.body; isBody {
		c.yields, c.loopOf = true, l.ranges[loop]
		c.outer, c.pkg = c.loopOf.in, c.loopOf.in.pkg
	}
	caller := l.instance
	l.instance = c.instance
	for _, p := range c.shape.params {
		t := l.typeOf(p.typ)
		if p.name != nil {
			if found := l.declarations(p.name); found != nil {
				t = found[0].Type
			}
		}
		c.types = append(c.types, t)
	}
	l.instance = caller
	return c
}

// inline lowers a call whose arguments have been evaluated, and returns its results.
func (l *lowerer) inline(c *callee, args []value, want []*gobin.Type) []value {
	defer l.nest()()
	for i := range args {
		if c.yields && c.types[i] == nil {
			c.types[i] = l.defaulted(args[i]).t
		}
		args[i] = l.convert(args[i], c.types[i])
	}
	caller, around := l.instance, l.statement
	l.instance, c.caller = c.instance, around.frame
	var bound []binding
	for i, r := range c.shape.results {
		t := l.typeOf(r.typ)
		if t == nil && i < len(want) && want[i] != nil && want[i].Kind != reflect.Interface {
			t = want[i]
		}
		v := l.temporary(t)
		if r.name != nil && r.name.Name != "_" {
			v = l.declare(r.name, t, func(v *Var) { v.Result = true })
		}
		bound, l.results = append(bound, binding{v, l.zero(v.Type)}), append(l.results, v)
	}
	if c.yields {
		l.results = []*Var{l.temporary(boolType)}
	}
	results := l.top
	if _, declared := c.node.(*ast.FuncDecl); !declared {
		l.seeCaptured(c.node)
	}
	for i, p := range c.shape.params {
		if p.name != nil && p.name.Name != "_" {
			bound = append(bound, binding{l.declare(p.name, c.types[i], func(v *Var) { v.Param = true }), args[i]})
		}
	}
	// The code that binds the parameters has the caller's line, and that for the results the callee's.
	l.instance = caller
	l.initialise(bound)
	l.instance, c.returns = c.instance, new([]edge)
	l.beginLines(l.file.line(c.node.Pos()), l.file.line(c.shape.body.Lbrace))
	if c.yields {
		l.yielded(c.loopOf.stmt, args)
	} else {
		l.mark(c.node, true)
	}
	if l.block(c.shape.body.List); c.yields {
		l.beginLines(l.file.line(c.node.Pos()), l.file.line(c.shape.body.Rbrace))
		l.leaveBody(nil)
	}
	l.join(*l.returns)
	var values []value
	for _, v := range l.results {
		values = append(values, l.variable(v).unassignable())
	}
	// A closure that it returns goes on using its variables.
	if !slices.ContainsFunc(c.shape.results, l.mayBeFunc) {
		l.top = results
	}
	l.instance, l.statement = caller, around
	l.newUnit()
	return values
}

func (l *lowerer) mayBeFunc(result formal) bool {
	t := l.typeOf(result.typ)
	return t == nil || t.Kind == reflect.Func
}

// mark adds a mark, if a node is the first to start on its line.
func (l *lowerer) mark(n ast.Node, entry bool) {
	line := l.file.line(n.Pos())
	if start, ok := l.file.starts[line]; l.depth == 0 && (entry || ok && start.Pos == n.Pos()) {
		l.emit(Step{Mark: &Mark{File: l.file.Name, Pos: n.Pos(), Line: line, Nodes: l.nodes[l.copy], Entry: entry}})
	}
}
