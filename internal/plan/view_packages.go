package plan

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/source"
)

// parsedPackages returns a function that parses a package's files the first time that an expression needs them.
func parsedPackages(cat *catalog.Catalog, files source.Files) func(path string) eval.Package {
	parsed := map[string]eval.Package{}
	return func(path string) eval.Package {
		pkg, done := parsed[path]
		if done || files == nil {
			return pkg
		}
		for _, name := range cat.PackageFiles(path) {
			var file *ast.File
			text, err := files.File(name)
			if err == nil {
				file, err = parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
			}
			if pkg.Missing = cmp.Or(pkg.Missing, err); err == nil {
				pkg.Files = append(pkg.Files, file)
			}
		}
		parsed[path] = pkg
		return pkg
	}
}
