package truth

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/oracle/random"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

var (
	functions = flag.Int("functions", 200, "how many functions to generate")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first program; the next has the next")
)

const functionsInAProgram = 200

func TestGeneratedFunctions(t *testing.T) {
	r := newReport(t, "generated")
	for seed, left := *firstSeed, *functions; left > 0; seed, left = seed+1, left-functionsInAProgram {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r.measure(t, open(t, generate(t, seed, min(left, functionsInAProgram)), nil, *only))
		})
	}
}

// The program is edited after it was built, and keeps its lines. It is then looked for as `trace` does.
func TestEditedSourceShowsNothingWrong(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "edited")
	fixture.Must(t, os.CopyFS(dir, os.DirFS(generate(t, *firstSeed, max(*functions/8, 1)))))
	s := open(t, dir, nil, *only)
	t.Cleanup(func() { fixture.Must(t, os.RemoveAll(filepath.Dir(s.Path))) })
	name := filepath.Join(dir, "main.go")
	text, err := os.ReadFile(name)
	fixture.Must(t, err)
	edits := strings.NewReplacer(" + ", " - ", " += ", " -= ", " * ", " + ")
	fixture.Must(t, os.WriteFile(name, []byte(edits.Replace(string(text))), 0o644))

	believed := new(report{scores: map[string]*score{}}).score("with")
	if s.measure(t, asBuilt, believed); len(believed.wrongValues) == 0 {
		t.Error("the edits would do no harm if they were believed, so they test nothing")
	}

	finder, err := source.New(source.Installed([]string{dir}))
	fixture.Must(t, err)
	info, err := s.File.Stat()
	fixture.Must(t, err)
	built := source.Executable{Path: s.Path, Modified: info.ModTime(), BuildID: s.Binary.IDs().Go, Settings: s.Binary.Info.Settings}
	s.measure(t, finder.Here(source.BuildOf(s.Catalog), built).Files(t.Context()), newReport(t, "edited").score("wrong"))
}

// generate writes a program, whose source stays in the cache to be read after a failure.
func generate(t *testing.T, seed uint64, functions int) string {
	minor := fixture.GoMinor()
	text := random.Program(seed, functions, minor)
	dir := filepath.Join(fixture.CacheDir(), "random", fmt.Sprintf("seed%d-%08x", seed, crc32.ChecksumIEEE([]byte(fmt.Sprint(minor, text)))))
	fixture.Must(t, fixture.Once(dir, func(tmp string) error {
		return errors.Join(
			os.MkdirAll(tmp, 0o755),
			os.WriteFile(filepath.Join(tmp, "go.mod"), fmt.Appendf(nil, "module random\n\ngo 1.%d\n", minor), 0o644),
			os.WriteFile(filepath.Join(tmp, "main.go"), []byte(text), 0o644),
		)
	}))
	return dir
}
