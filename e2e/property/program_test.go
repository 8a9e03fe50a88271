// Package property generates Go programs from a seed, probes them through the
// real kernel, and compares what it captured with what the programs say.
package property

import (
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

var firstSeed = flag.Uint64("seed", 1, "the seed of the first program; the next has the next")

//go:embed testdata
var testdata embed.FS

// A generator writes one program.
type generator struct {
	*rand.Rand
	source strings.Builder
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) printf(format string, args ...any) { fmt.Fprintf(&g.source, format+"\n", args...) }

// programs runs test on as many programs as it takes to have total cases.
func programs(t *testing.T, total, most int, test func(t *testing.T, g *generator, n int)) {
	for seed := *firstSeed; total > 0; seed, total = seed+1, total-most {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			test(t, newGenerator(seed), min(total, most))
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build compiles the program, with the runner and other folders of
// testdata. Its source stays in the cache, to be read after a failure.
func (g *generator) build(t testing.TB, folders ...string) *direct.Build {
	dir := filepath.Join(fixture.CacheDir(), "generated", os.Getenv(fixture.VariantEnv), t.Name())
	must(t, os.RemoveAll(dir))
	for _, folder := range append(folders, "runner") {
		files, err := fs.Sub(testdata, "testdata/"+folder)
		must(t, err)
		must(t, os.CopyFS(dir, files))
	}
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module generated\n\ngo "+fixture.Oldest+"\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "generated.go"), []byte(g.source.String()), 0o644))
	build := direct.Open(t, fixture.Build(t, dir))
	build.Options.Redact = &redact.Rules{}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s was built from %s", build.Path, dir)
		}
	})
	return build
}

// run runs one case of the program, and returns what it printed.
func run[T any](t *testing.T, target *direct.Target, index int, seed int32) (printed T) {
	t.Helper()
	lines := target.Run(index, seed)
	if len(lines) != 1 {
		t.Fatalf("case %d with seed %d printed %q", index, seed, lines)
	}
	must(t, json.Unmarshal([]byte(lines[0]), &printed))
	return printed
}

// A call is what the runner says of one.
type call struct {
	Args, Results []*value
	Line          int
}
