package builds

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"weak"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlySoManyBuildsAreInMemoryHoweverManyAreUsed(t *testing.T) {
	const count, size, fit = 8, 40 << 20, 4
	program, err := os.ReadFile(fixture.Build(t, "../../../e2e/testdata/greedy"))
	must(t, err)
	dir := t.TempDir()
	cache, err := New(Options{Dir: dir, Changed: func(*Build) {}, Closed: func(*File) {}})
	must(t, err)
	t.Cleanup(cache.Close)

	var all []*Build
	for i := range count {
		path := filepath.Join(dir, fmt.Sprint("program", i))
		must(t, os.WriteFile(path, program, 0o600))
		must(t, os.Truncate(path, int64(size+i))) // which makes it another build
		exe, err := os.Open(path)
		must(t, err)
		file := cache.Acquire(exe, path)
		t.Cleanup(func() { cache.Release(file) })
		must(t, exe.Close())
		must(t, file.Err)
		all = append(all, file.Build)
	}

	catalogs := make([]weak.Pointer[catalog.Catalog], count)
	for range 2 { // the second time, some are read again
		var using sync.WaitGroup
		for i, b := range all {
			using.Go(func() {
				err := b.Use(func(_ *gobin.Binary, cat *catalog.Catalog) error {
					catalogs[i] = weak.Make(cat)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		using.Wait()
		runtime.GC()
		kept := 0
		for _, cat := range catalogs {
			if cat.Value() != nil {
				kept++
			}
		}
		if kept != fit {
			t.Errorf("%d of %d catalogs are in memory, and %d fit", kept, count, fit)
		}
	}
}
