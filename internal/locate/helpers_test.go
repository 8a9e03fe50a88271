package locate

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

const (
	shapesDir   = "../gobin/testdata/shapes"
	workloadDir = "../gobin/testdata/workload"
)

var asBuilt = source.Func(os.ReadFile)

// build is the shapes fixture in one variant, with its source.
type build struct {
	*Locator
	variant string
}

func eachVariant(t *testing.T, test func(t *testing.T, b build), opts ...fixture.Option) {
	variants := []string{"default", "go" + fixture.Oldest, "go" + fixture.Newest, "arm64", "pie+external"}
	if os.Getenv(fixture.VariantEnv) != "" {
		variants = variants[:1]
	} else if os.Getenv("BORESCOPE_MATRIX") != "" {
		variants = append(variants, "race", "pgo", "noopt", "v3", "go1.21+arm64", "go1.22", "go1.23", "go1.24", "go1.25")
	}
	for _, variant := range variants {
		t.Run(variant, func(t *testing.T) {
			test(t, build{New(open(t, fixture.Build(t, shapesDir, append(opts, fixture.Variant(variant))...)), asBuilt), variant})
		})
	}
}

func (b build) optimized() bool { return !strings.Contains(b.variant, "noopt") }

// sites returns those of a marked line of package main.
func (b build) sites(t *testing.T, marker string) ([]*Site, error) {
	t.Helper()
	return b.Line(onlyFunc(t, b.bin, "main.main").File, fixture.Line(t, shapesDir+"/main.go", marker), AllCopies)
}

func everything(string, *gobin.Type) Want { return Want{Now: true} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

func open(t testing.TB, path string) *gobin.Binary {
	t.Helper()
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	bin, err := gobin.Open(f, gobin.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, bin.Close()) })
	return bin
}

func copyOf(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	path = filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(path, data, 0o755))
	return path
}

func onlyFunc(t testing.TB, bin *gobin.Binary, name string) *gobin.Func {
	t.Helper()
	funcs := bin.FuncsNamed(name)
	if len(funcs) != 1 {
		t.Fatalf("%d functions are named %s", len(funcs), name)
	}
	return funcs[0]
}
