package plan

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// An error has the text that it was made from, for as long as a variable holds it:
//
//	err := fmt.Errorf("rejected %s", password)
//	n, err := strconv.Atoi(secret)                parsing "hunter2": invalid syntax
//
// As with a copy of a secret, every assignment counts, whether or not it reaches the line.

// quotingPackages are those of the standard library whose parsers put their input in their errors.
var quotingPackages = []string{"strconv", "url", "time", "net", "netip"}

// quotesInput reports whether a call's error has the text of its arguments.
func quotesInput(call *ast.CallExpr) bool {
	name, pkg := lastName(call.Fun), leftmost(call.Fun)
	return pkg != nil && slices.Contains(quotingPackages, pkg.Name) && (name == "Atoi" || strings.HasPrefix(name, "Parse"))
}

func holdsFailure(t *gobin.Type) bool { return t.Path == "error" || strings.HasSuffix(t.Path, "Error") }

// operandsOf returns what is put in the errors that a variable is given, and in those that they wrap.
func (a *assignments) operandsOf(variable namedLine, seen map[namedLine]bool) (operands []ast.Expr) {
	if seen[variable] {
		return nil
	}
	seen[variable] = true
	for _, value := range a.values[variable] {
		operands = append(operands, operandsIn(value, withoutAddress(value))...)
		for n := range ast.Preorder(value) {
			if id, ok := n.(*ast.Ident); ok && namesError(id.Name) {
				operands = append(operands, a.operandsOf(a.declaration(id), seen)...)
			}
		}
	}
	return operands
}

func withoutAddress(e ast.Expr) ast.Expr {
	if address, ok := e.(*ast.UnaryExpr); ok {
		return address.X
	}
	return e
}
