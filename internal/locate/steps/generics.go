package steps

import (
	"go/ast"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
)

// infer gives the type parameters of an inlined function the types of the
// arguments that they stand for. DWARF leaves most variables of such a copy out.
func (l *lowerer) infer(c *callee, args []value) {
	c.typeArgs = map[*object]*gobin.Type{}
	for i, p := range c.shape.params {
		if args[i].constant == nil && !args[i].isNil {
			c.unify(p.typ, args[i].t)
		}
	}
	caller := l.instance
	l.instance = c.instance
	for i, p := range c.shape.params {
		if c.types[i] == nil {
			c.types[i] = l.typeOf(p.typ)
		}
	}
	l.instance = caller
}

func (c *callee) unify(spelt ast.Expr, t *gobin.Type) {
	switch spelt := spelt.(type) {
	case *ast.Ident:
		if spelt.Obj == nil || spelt.Obj.Kind != ast.Typ {
			return
		}
		if _, isParameter := spelt.Obj.Decl.(*ast.Field); !isParameter {
			return
		}
		if known, ok := c.typeArgs[spelt.Obj]; ok && (known == nil || t == nil || known.Path != t.Path) {
			t = nil // Go may choose either
		}
		c.typeArgs[spelt.Obj] = t
	case *ast.ArrayType:
		if t != nil && t.Kind == reflect.Slice {
			c.unify(spelt.Elt, t.Elem())
		}
	case *ast.StarExpr:
		if t != nil && t.Kind == reflect.Pointer {
			c.unify(spelt.X, t.Elem())
		}
	}
}
