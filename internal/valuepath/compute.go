package valuepath

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/probes"
)

// ErrNoVariable means that an expression names none of the variables.
var ErrNoVariable = errors.New("the expression names no variable of the snapshot")

const maxExpression = 4096

// Compute returns the value of a path, or of Go's operators, len and conversions over
// paths. It writes each path's value in its place, as a typed constant, and has
// go/types fold the result: subtotal-discount becomes int(900)-int(4500). So what
// would overflow is refused.
func Compute(variables []probes.Value, text string) (*probes.Value, error) {
	if v, err := Find(variables, text); err == nil {
		return v, nil
	}
	if len(text) > maxExpression {
		return nil, fmt.Errorf("the expression is over the limit of %d bytes", maxExpression)
	}
	c := computation{variables: variables, text: text, files: token.NewFileSet()}
	tree, err := parser.ParseExprFrom(c.files, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil, fmt.Errorf("the expression cannot be read: %w", err)
	}
	if c.isPath(tree) {
		return Find(variables, text)
	}
	ast.Inspect(tree, c.visit)
	if c.err != nil {
		return nil, c.err
	} else if c.copied == 0 {
		return nil, ErrNoVariable
	}
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, c.folded.String()+text[c.copied:])
	if wrong, ok := errors.AsType[types.Error](err); ok {
		return nil, errors.New(wrong.Msg)
	} else if err != nil || result.Value == nil {
		return nil, errors.New("over a snapshot, only paths, len, conversions and operators can be worked out")
	}
	kind := types.Default(result.Type).String()
	return &probes.Value{Type: kind, Kind: kind, Value: new(constantText(result.Value))}, nil
}

func constantText(v constant.Value) string {
	switch v.Kind() {
	case constant.String:
		return constant.StringVal(v)
	case constant.Float:
		f, _ := constant.Float64Val(v)
		return strconv.FormatFloat(f, 'g', -1, 64)
	default:
		return v.ExactString()
	}
}

type computation struct {
	variables []probes.Value
	text      string
	files     *token.FileSet

	folded strings.Builder // text up to copied, with constants for paths
	copied int
	err    error
}

func (c *computation) offset(at token.Pos) int  { return c.files.Position(at).Offset }
func (c *computation) source(n ast.Node) string { return c.text[c.offset(n.Pos()):c.offset(n.End())] }

// isPath reports whether a node selects from one of the variables.
func (c *computation) isPath(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.Ident:
		return slices.ContainsFunc(c.variables, func(v probes.Value) bool { return v.Name == n.Name })
	case *ast.SelectorExpr:
		return c.isPath(n.X)
	case *ast.IndexExpr:
		return c.isPath(n.X)
	}
	return false
}

func (c *computation) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.CallExpr:
		if c.source(n.Fun) == "len" && len(n.Args) == 1 && c.isPath(n.Args[0]) {
			return c.replace(n, n.Args[0], length)
		}
	case *ast.BinaryExpr:
		if c.source(n.Y) == "nil" && c.isPath(n.X) && (n.Op == token.EQL || n.Op == token.NEQ) {
			return c.replace(n, n.X, func(v *probes.Value) (string, bool) {
				return strconv.FormatBool(v.Nil == (n.Op == token.EQL)), v.Nil || v.Unavailable == nil
			})
		}
	}
	if c.isPath(n) {
		return c.replace(n, n, literal)
	}
	if selector, ok := n.(*ast.SelectorExpr); ok { // the name after its dot is no variable's
		ast.Inspect(selector.X, c.visit)
		return false
	}
	return c.err == nil
}

// replace writes a constant in place of a node, made from the value at a path within it.
func (c *computation) replace(n, path ast.Node, write func(*probes.Value) (string, bool)) (descend bool) {
	v, err := Find(c.variables, c.source(path))
	if err != nil {
		c.err = err
		return false
	}
	text, ok := write(v)
	if !ok && v.Unavailable != nil {
		c.err = fmt.Errorf("%s was not captured: %s", c.source(path), v.Unavailable.Reason)
	} else if !ok {
		c.err = fmt.Errorf("%s is not a number, a bool or a string that was captured whole", c.source(n))
	}
	c.folded.WriteString(c.text[c.copied:c.offset(n.Pos())] + text)
	c.copied = c.offset(n.End())
	return false
}

func length(v *probes.Value) (string, bool) {
	if v.Len != nil {
		return fmt.Sprintf("int(%d)", *v.Len), true
	}
	if v.Kind == "string" && v.Value != nil && !v.Truncated && v.Unavailable == nil {
		return fmt.Sprintf("int(%d)", len(*v.Value)), true
	}
	return "int(0)", v.Nil && (v.Kind == "slice" || v.Kind == "map" || v.Kind == "chan")
}

func literal(v *probes.Value) (string, bool) {
	if v.Value == nil || v.Truncated || v.Unavailable != nil || types.Universe.Lookup(v.Kind) == nil {
		return "", false
	}
	if v.Kind == "string" {
		return strconv.Quote(*v.Value), true
	}
	return v.Kind + "(" + *v.Value + ")", true
}
