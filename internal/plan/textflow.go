package plan

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/redact"
)

// A secret loses its name when it is passed on, or put in the text of a failure:
//
//	dial(cfg.Password)                         func dial(target string)
//	return fmt.Errorf("rejected %s", password)
//
// Which function a line calls, and who called it, is known only once a stack has been seen.
// So a plan describes each line by itself, as a capture.TextFlow, and package record joins them.

// noteFlow notes the functions, the calls and the making of failures in a file.
func (a *assignments) noteFlow(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.FuncDecl, *ast.FuncLit:
		a.functions = append(a.functions, n)
	case *ast.CallExpr:
		line := a.set.Position(n.Lparen).Line
		a.calls[line] = append(a.calls[line], n)
	case *ast.ReturnStmt, *ast.AssignStmt, *ast.ExprStmt, *ast.SendStmt, *ast.DeclStmt:
		operands := a.failureOperands(n)
		for line := a.set.Position(n.Pos()).Line; operands != nil && line <= a.set.Position(n.End()).Line; line++ {
			a.failures[line] = append(a.failures[line], operands...)
		}
	case *ast.IfStmt:
		// Where its function is inlined, a return may be reported at the line of its condition.
		line := a.set.Position(n.Pos()).Line
		for _, s := range n.Body.List {
			if _, returns := s.(*ast.ReturnStmt); returns {
				a.inlinedFailures[line] = append(a.inlinedFailures[line], a.failureOperands(s)...)
			}
		}
	}
	return true
}

// failureOperands returns what a statement puts in the errors and panics that it makes.
func (a *assignments) failureOperands(statement ast.Node) []ast.Expr {
	return operandsIn(statement, a.returnedError(statement))
}

// operandsIn is failureOperands for any node. known is a part of it that is an error whatever its type is called, or nil.
func operandsIn(node ast.Node, known ast.Expr) (operands []ast.Expr) {
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false // its statements come in their turn
		case *ast.CallExpr:
			name, pkg := lastName(n.Fun), leftmost(n.Fun)
			inErrors := pkg != nil && strings.HasSuffix(pkg.Name, "errors") && name != "Is" && name != "As"
			panics := name == "panic" || strings.HasPrefix(name, "Panic")
			if inErrors || panics || name == "Errorf" || strings.HasSuffix(name, "Error") || quotesInput(n) {
				operands = append(operands, n.Args...)
			}
		case *ast.CompositeLit:
			if n != known && !namesError(lastName(n.Type)) {
				break
			}
			for _, element := range n.Elts {
				if pair, keyed := element.(*ast.KeyValueExpr); keyed {
					element = pair.Value
				}
				operands = append(operands, element)
			}
		}
		return true
	})
	// ErrBadToken is no token.
	return slices.DeleteFunc(operands, func(e ast.Expr) bool { return namesError(lastName(e)) })
}

// returnedError returns what a statement returns as a last result of type error, less any &, or nil.
func (a *assignments) returnedError(statement ast.Node) ast.Expr {
	s, returns := statement.(*ast.ReturnStmt)
	if !returns || len(s.Results) == 0 {
		return nil
	}
	for _, function := range slices.Backward(a.functions) {
		if function.End() < s.Pos() {
			continue
		}
		if results := signatureOf(function).Results; results.NumFields() == 0 || lastName(results.List[len(results.List)-1].Type) != "error" {
			return nil
		}
		return withoutAddress(s.Results[len(s.Results)-1])
	}
	return nil
}

func signatureOf(function ast.Node) *ast.FuncType {
	if literal, ok := function.(*ast.FuncLit); ok {
		return literal.Type
	}
	return function.(*ast.FuncDecl).Type
}

func namesError(name string) bool {
	return strings.HasPrefix(name, "Err") || strings.HasPrefix(name, "err") ||
		strings.HasSuffix(name, "Err") || strings.HasSuffix(name, "Error")
}

// lastName returns the c of a.b.c or of c[T], or "".
func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.IndexExpr:
		return lastName(e.X)
	case *ast.IndexListExpr:
		return lastName(e.X)
	}
	return ""
}

// functionAt returns the innermost function around a line, of those that are closures or those that are not, or nil.
func (a *assignments) functionAt(line int, closure bool) ast.Node {
	for _, function := range slices.Backward(a.functions) {
		_, isLiteral := function.(*ast.FuncLit)
		if isLiteral == closure && a.set.Position(function.Pos()).Line <= line && line <= a.set.Position(function.End()).Line {
			return function
		}
	}
	return nil
}

func (a *assignments) paramsOf(function ast.Node) (params []namedLine) {
	for _, field := range signatureOf(function).Params.List {
		if field.Names == nil {
			params = append(params, namedLine{})
		}
		for _, name := range field.Names {
			params = append(params, a.declaration(name))
		}
	}
	return params
}

// A textTracer follows text back within one function.
type textTracer struct {
	*assignments
	rules    *redact.Rules
	params   []namedLine
	isSecret func(original) bool
}

func (t textTracer) source(values ...ast.Expr) capture.TextSource {
	from := t.trace(values, map[original]bool{})
	secret := len(from) > maxOriginals || slices.ContainsFunc(from, t.isSecret) || slices.ContainsFunc(values, t.fetches)
	return capture.TextSource{Secret: secret, Params: t.paramsAmong(from)}
}

func (t textTracer) paramsAmong(from []original) (indexes []int) {
	for i, param := range t.params {
		if slices.Contains(from, original{namedLine: param}) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// fetches reports whether an expression gets a secret that no variable has, as getPassword() or os.Getenv("API_KEY") does.
func (t textTracer) fetches(e ast.Expr) bool {
	isLabel := func(e ast.Expr) bool {
		literal, ok := e.(*ast.BasicLit)
		return ok && literal.Kind == token.STRING && t.rules.Label(strings.Trim(literal.Value, "\"`")) > redact.None
	}
	parts := textParts(e)
	switch e := e.(type) {
	case *ast.IndexExpr:
		if isLabel(e.Index) {
			return true
		}
	case *ast.CallExpr:
		if parts == nil {
			return t.rules.Function(lastName(e.Fun)) || slices.ContainsFunc(e.Args, isLabel)
		}
	}
	return slices.ContainsFunc(parts, t.fetches)
}

// flowAt describes a frame's line. It is given the variables in scope that hold text, and those that hold errors.
// It returns nil without source.
func (c *compiler) flowAt(frame gobin.Frame, variables, failures []namedLine, isSecret func(original) bool) *capture.TextFlow {
	a := c.assignmentsIn(frame.File)
	function := a.functionAt(frame.Line, gobin.IsClosure(frame.Function))
	if function == nil {
		return nil
	}
	params := a.paramsOf(function)
	t := textTracer{a, c.Redact, params, isSecret}
	flow := &capture.TextFlow{Params: len(params), Variables: map[string][]int{}, Errors: map[string]capture.TextSource{}}
	for _, v := range failures {
		flow.Errors[v.name] = t.source(a.operandsOf(v, map[namedLine]bool{})...)
	}
	for _, v := range variables {
		flow.Variables[v.name] = t.paramsAmong(append(slices.Clip(a.originalsOf(v)), original{namedLine: v}))
	}
	for _, call := range a.calls[frame.Line] {
		passing := capture.Passing{Callee: lastName(call.Fun)}
		for _, arg := range call.Args {
			passing.Args = append(passing.Args, t.source(arg))
		}
		flow.Calls = append(flow.Calls, passing)
	}
	operands := a.failures[frame.Line]
	if frame.Inlined {
		operands = slices.Concat(operands, a.inlinedFailures[frame.Line])
	}
	flow.Failure = t.source(operands...)
	return flow
}

// tellsSecret reports whether any line of a probed function puts a secret in an error or a panic.
// A call's end does not show which lines ran, and a deferred closure can replace what was returned.
func (w *callWriter) tellsSecret() bool {
	if !w.Redact.On() || w.spec.Metric != nil || w.matched > widePattern {
		return false
	}
	frame := w.Frames[0]
	a := w.assignmentsIn(frame.File)
	function := a.functionAt(frame.Line, gobin.IsClosure(frame.Function))
	if function == nil {
		return false
	}
	scope, params := &w.entry.scope, a.paramsOf(function)
	t := textTracer{assignments: a, rules: w.Redact, isSecret: func(o original) bool {
		i := slices.IndexFunc(scope.Variables, func(v eval.Variable) bool { return v.Name == o.name })
		if i >= 0 && slices.Contains(params, o.namedLine) {
			return w.eval.Withheld(scope, scope.Variables[i]) != nil
		}
		return w.namesSecret(&w.Site, o)
	}}
	for line := a.set.Position(function.Pos()).Line; line <= a.set.Position(function.End()).Line; line++ {
		if t.source(a.failures[line]...).Secret {
			return true
		}
	}
	return false
}
