package e2e

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// Scripts depend on codes, so whoever looks for one must find them all in one package.
func TestEveryCodeIsDeclaredInPackageProbes(t *testing.T) {
	t.Parallel()
	const probes = "github.com/borescope/borescope/probes"
	list := exec.Command("go", "list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,Deps", "./cmd/borescope")
	list.Dir = rig.Root()
	output, err := list.Output()
	rig.Must(t, err)

	fset, exports := token.NewFileSet(), map[string]string{}
	config := types.Config{Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})}
	codes := 0
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); { // each after those that it imports
		var pkg struct {
			ImportPath, Dir, Export string
			GoFiles, Deps           []string
		}
		rig.Must(t, packages.Decode(&pkg))
		exports[pkg.ImportPath] = pkg.Export
		if !slices.Contains(pkg.Deps, probes) {
			continue
		}
		var files []*ast.File
		for _, name := range pkg.GoFiles {
			file, err := parser.ParseFile(fset, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
			rig.Must(t, err)
			files = append(files, file)
		}
		info := types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		_, err := config.Check(pkg.ImportPath, fset, files, &info)
		rig.Must(t, err)
		for expr, typed := range info.Types {
			if typed.Value == nil || typed.Type.String() != probes+".Code" {
				continue
			}
			codes++
			if literal, ok := expr.(*ast.BasicLit); ok && literal.Value != `""` {
				t.Errorf("%s: declare the code %s in probes/codes.go", fset.Position(expr.Pos()), literal.Value)
			}
		}
	}
	if codes == 0 {
		t.Error("no use of a code was found")
	}
}

func TestTheManualNamesEveryCode(t *testing.T) {
	t.Parallel()
	read := func(pattern string) (all []byte) {
		files, err := filepath.Glob(filepath.Join(rig.Root(), pattern))
		rig.Must(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			rig.Must(t, err)
			all = append(all, text...)
		}
		return all
	}
	manual, declared := read("docs/*.md"), regexp.MustCompile(` Code += "(\w+)"`).FindAllSubmatch(read("probes/*.go"), -1)
	if len(declared) == 0 {
		t.Error("no code was found")
	}
	for _, match := range declared {
		if code := "`" + string(match[1]) + "`"; !bytes.Contains(manual, []byte(code)) {
			t.Errorf("docs/ does not explain the code %s", code)
		}
	}
}
