package steps

import (
	"go/ast"
	"path"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// maxTraceless is how deep calls that have left no code are followed.
const maxTraceless = 4

// traceless prepares a call that was inlined and has left no code, or returns
// nil. It still has a result, and what it assigns still counts. Only a function
// of the caller's own package can be found, since the binary does not name its file.
func (l *lowerer) traceless(site callSite) *callee {
	symbol, receiver := site.symbol, ""
	if x := site.receiver; x != nil && x.t != nil {
		symbol = gobin.BaseName(strings.TrimPrefix(x.t.Path, "*"))
		symbol, receiver = symbol+"."+site.name, LastName(symbol)
	}
	standard := !strings.Contains(l.pkg, ".") && l.pkg != "main" // which has functions that the compiler replaces
	if symbol == "" || gobin.PackageOf(symbol) != l.pkg && !strings.HasPrefix(symbol, l.pkg+".") || l.depth == maxTraceless ||
		standard && l.bin.FuncsNamed(symbol) != nil || l.pointerCalls[site.Position] > l.file.valueCalls[site.Line] {
		return nil
	}
	for _, name := range append([]string{l.file.Name}, l.bin.FilesIn(path.Dir(l.file.Name))...) {
		file, _ := l.sources.Mentioning(name, site.name) // nil with an error
		if decl := file.declaration(receiver, site.name); decl != nil {
			if !file.function([]ast.Node{file.tree, decl}).Inlinable {
				return nil
			}
			l.lastCopy++
			c := l.newCallee(file, decl, l.lastCopy, symbol)
			c.pkg, c.depth = l.pkg, l.depth+1
			return c
		}
	}
	return nil
}

// declaration returns a function or a method that has a body and no type parameters, or nil.
func (f *File) declaration(receiver, name string) *ast.FuncDecl {
	if f == nil {
		return nil
	}
	for _, d := range f.tree.Decls {
		decl, ok := d.(*ast.FuncDecl)
		if !ok || decl.Name.Name != name || decl.Body == nil || decl.Type.TypeParams != nil {
			continue
		}
		own := ""
		for _, r := range formals(decl.Recv) {
			if star, ok := r.typ.(*ast.StarExpr); ok {
				r.typ = star.X
			}
			if own = "?"; isIdent(r.typ) {
				own = calleeName(r.typ)
			}
		}
		if own == receiver {
			return decl
		}
	}
	return nil
}

func isIdent(e ast.Expr) bool {
	_, ok := e.(*ast.Ident)
	return ok
}
