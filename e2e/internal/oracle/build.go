package oracle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

// A listed package is one as `go list` prints it.
type listed struct {
	ImportPath, Name, Dir string
	GoFiles               []string
	ImportMap             map[string]string
	Standard, DepOnly     bool
	Module                struct{ Path string }
}

// A builder makes the copy in a folder. Dependencies are vendored there, since
// an overlay may replace files of the standard library but not of the module cache.
type builder struct {
	*Program
	root     string
	recorder string // its import path
	fset     *token.FileSet
	checked  map[string]*types.Package
	overlay  map[string]string
}

func (p *Program) build(dir string, packages []string) error {
	all, err := list(dir)
	if err != nil {
		return err
	}
	b := &builder{
		Program: p, root: filepath.Join(p.folder, "source"), recorder: all[len(all)-1].Module.Path + "/oraclerecorder",
		fset: token.NewFileSet(), checked: map[string]*types.Package{"unsafe": types.Unsafe}, overlay: map[string]string{},
	}
	if err := b.copyModule(dir); err != nil {
		return err
	}
	for _, pkg := range all {
		if err := b.add(pkg, !pkg.DepOnly || slices.Contains(packages, pkg.ImportPath)); err != nil {
			return err
		}
	}
	for _, path := range packages {
		if b.checked[path] == nil {
			return fmt.Errorf("%s does not use the package %s", dir, path)
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": b.overlay})
	if err != nil {
		return err
	}
	if err := b.write("overlay.json", overlay); err != nil {
		return err
	}
	_, err = fixture.Run(b.root, "build", "-overlay=overlay.json", "-ldflags=-s -w", "-o", filepath.Join(p.folder, "program"), ".")
	return err
}

// list returns the main package in dir, after all that it depends on.
func list(dir string) (all []listed, err error) {
	output, err := fixture.Run(dir, "list", "-deps", "-json", ".")
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		all = append(all, listed{})
		err = decoder.Decode(&all[len(all)-1])
	}
	return all, err
}

func (b *builder) copyModule(dir string) error {
	if err := os.RemoveAll(b.root); err != nil {
		return err
	}
	if err := os.CopyFS(b.root, os.DirFS(dir)); err != nil {
		return err
	}
	for _, name := range []string{"recorder.go", "values.go"} {
		text, _ := ownSource.ReadFile("recorder/" + name) // it is embedded
		if err := b.write("oraclerecorder/"+name, text); err != nil {
			return err
		}
	}
	_, err := fixture.Run(b.root, "mod", "vendor")
	return err
}

func (b *builder) write(name string, text []byte) error {
	path := filepath.Join(b.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

// replace has the compiler read other text for a file of a package.
func (b *builder) replace(pkg listed, name string, text []byte) error {
	switch {
	case pkg.Standard:
		copied := filepath.Join("_std", pkg.ImportPath, name)
		b.overlay[filepath.Join(pkg.Dir, name)] = filepath.Join(b.root, copied)
		return b.write(copied, text)
	case pkg.DepOnly:
		return b.write(filepath.Join("vendor", pkg.ImportPath, name), text)
	}
	return b.write(name, text)
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

// add type-checks a package, and instruments it if it is a subject. It checks
// from source, as export data is particular to a compiler.
func (b *builder) add(pkg listed, subject bool) error {
	if b.checked[pkg.ImportPath] != nil {
		return nil
	}
	var files []*ast.File
	for _, name := range pkg.GoFiles {
		// The parser's errors are the compiler's to report: it may be a newer one.
		file, _ := parser.ParseFile(b.fset, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		files = append(files, file)
	}
	config := types.Config{IgnoreFuncBodies: !subject, Error: func(error) {}}
	config.Importer = importer(func(path string) (*types.Package, error) {
		return b.checked[cmp.Or(pkg.ImportMap[path], path)], nil
	})
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Scopes: map[ast.Node]*types.Scope{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}
	path := pkg.ImportPath
	if !pkg.DepOnly {
		path = "main"
	}
	checked, err := config.Check(path, b.fset, files, info)
	b.checked[path] = checked
	if !subject {
		return nil
	}
	if err != nil {
		return err
	}
	in := &instrumenter{Program: b.Program, fset: b.fset, pkg: checked, info: info}
	for i, name := range pkg.GoFiles {
		text, err := os.ReadFile(filepath.Join(pkg.Dir, name))
		if err != nil {
			return err
		}
		if err := b.replace(pkg, name, in.rewrite(files[i], text)); err != nil {
			return err
		}
	}
	return b.replace(pkg, "oracle_hooks.go", []byte(declarations(pkg.Name, b.recorder)))
}
