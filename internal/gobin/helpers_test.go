package gobin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

const (
	shapesDir = "testdata/shapes"
	libPath   = "example.com/shapes/lib.v2"
)

// variants are the builds that each test reads: a few, or with BORESCOPE_MATRIX set, all.
func variants() []string {
	switch {
	case os.Getenv(fixture.VariantEnv) != "":
		return []string{"default"}
	case os.Getenv("BORESCOPE_MATRIX") == "":
		return []string{"default", "go" + fixture.Oldest, "go" + fixture.Newest, "arm64", "pie+external"}
	}
	all := []string{"race", "pgo", "go1.24+oldmaps", "go1.25+dwarf4", "go1.19+arm64", "arm64+pie"}
	for minor := OldestMinor; minor <= NewestMinor; minor++ {
		traits := []string{"default", "staticpie"}
		if minor == 21 || minor >= 26 {
			traits = append(traits, "pie+trimpath", "noopt", "external", "v3", "arm64")
		}
		for _, trait := range traits {
			all = append(all, fmt.Sprintf("go1.%d+%s", minor, trait))
		}
	}
	return all
}

// build is the shapes fixture in one variant.
type build struct {
	*Binary
	path, variant string
}

func eachVariant(t *testing.T, test func(t *testing.T, b build), opts ...fixture.Option) {
	for _, variant := range variants() {
		t.Run(variant, func(t *testing.T) {
			path := fixture.Build(t, shapesDir, append(opts, fixture.Variant(variant))...)
			test(t, build{openPath(t, path, Options{}), path, variant})
		})
	}
}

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

func tryOpen(t testing.TB, path string, o Options) (*Binary, error) {
	t.Helper()
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	b, err := Open(f, o)
	if err == nil {
		t.Cleanup(func() { must(t, b.Close()) })
	}
	return b, err
}

func openPath(t testing.TB, path string, o Options) *Binary {
	t.Helper()
	b, err := tryOpen(t, path, o)
	must(t, err)
	return b
}

func copyOf(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return fileOfBytes(t, data)
}

func fileOfBytes(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(path, data, 0o755))
	return path
}

func onlyFunc(t testing.TB, b *Binary, name string) *Func {
	t.Helper()
	funcs := b.FuncsNamed(name)
	if len(funcs) != 1 {
		t.Fatalf("%d functions are named %s", len(funcs), name)
	}
	return funcs[0]
}
