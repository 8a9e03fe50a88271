package expr

import (
	"go/ast"
	"go/scanner"
	"go/token"
)

// Where two packages share a name, one is named by its path: v.("shop/model".Item).
// Go's parser takes a string before a dot where it wants a value, but not where it
// wants a type. So each is a name of the same length while the text is parsed.

// hidePaths returns text with those names, and the strings by their positions.
func hidePaths(text string) (string, map[token.Pos]string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, 0)
	hidden, paths := []byte(text), map[token.Pos]string{}
	var before ast.BasicLit
	for {
		at, kind, literal := s.Scan()
		switch {
		case kind == token.EOF || s.ErrorCount > 0:
			return string(hidden), paths
		case kind == token.PERIOD && before.Kind == token.STRING && before.Value[0] == '"':
			paths[before.ValuePos] = before.Value
			for i := range len(before.Value) {
				hidden[int(before.ValuePos)-1+i] = '_'
			}
		}
		before = ast.BasicLit{ValuePos: at, Kind: kind, Value: literal}
	}
}

// restorePaths puts the strings back.
func restorePaths(root ast.Expr, paths map[token.Pos]string) {
	restore := func(x *ast.Expr) {
		if name, ok := (*x).(*ast.Ident); ok && paths[name.NamePos] != "" {
			*x = &ast.BasicLit{ValuePos: name.NamePos, ValueEnd: name.End(), Kind: token.STRING, Value: paths[name.NamePos]}
		}
	}
	for n := range ast.Preorder(root) {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			restore(&n.X)
		case *ast.TypeAssertExpr:
			restore(&n.X)
		}
	}
}
