package gobin

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

// useCache reads a build's DWARF through a cache, and returns the files that are then in it.
func useCache(t *testing.T, path string, o Options) []string {
	t.Helper()
	b := build{Binary: openPath(t, path, o)}
	b.declared(t, "main.(*Cart).Add", "qty")
	must(t, b.Close())
	files, err := filepath.Glob(o.CacheDir + "/*")
	must(t, err)
	return files
}

func TestTheCacheSurvivesARestartAndACrash(t *testing.T) {
	path, o := fixture.Build(t, shapesDir), Options{CacheDir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(o.CacheDir, "crashed.partial"), []byte("half"), 0o600))
	files := useCache(t, path, o)
	if len(files) != 1 {
		t.Fatalf("the cache holds %v", files)
	}
	first, err := os.Stat(files[0])
	must(t, err)
	if again, _ := os.Stat(useCache(t, path, o)[0]); !os.SameFile(first, again) {
		t.Error("it was inflated again")
	}
	for _, size := range []int64{first.Size() - 8, first.Size() / 2, 0} {
		must(t, os.Truncate(files[0], size))
		if mended, _ := os.Stat(useCache(t, path, o)[0]); mended.Size() != first.Size() {
			t.Errorf("cut to %d bytes, it now has %d of %d", size, mended.Size(), first.Size())
		}
	}
}

func TestTheCacheDropsItsOldestFiles(t *testing.T) {
	o := Options{CacheDir: t.TempDir(), CacheBytes: 1}
	held := build{Binary: openPath(t, fixture.Build(t, shapesDir), o)}
	old := useCache(t, fixture.Build(t, shapesDir), o)
	held.declared(t, "main.(*Cart).Add", "qty")
	if now := useCache(t, fixture.Build(t, shapesDir, fixture.LDFlags("-compressdwarf=false")), o); len(now) != 1 || slices.Equal(now, old) {
		t.Errorf("the cache held %v, and now %v", old, now)
	}
	held.declared(t, "main.shadows", "v")
	held.Release()
	held.declared(t, "main.shadows", "v")
}

func TestACacheThatCannotBeWrittenIsDoneWithout(t *testing.T) {
	path := fixture.Build(t, shapesDir)
	unwritable := filepath.Join(path, "cache")
	t.Setenv("TMPDIR", unwritable)
	useCache(t, path, Options{CacheDir: unwritable})
}

func TestReadersMayRaceWithRelease(t *testing.T) {
	b := build{Binary: openPath(t, fixture.Build(t, shapesDir), Options{})}
	cart := b.declared(t, "main.(*Cart).Add", "c").Type
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() { exercise(b.Binary) })
		readers.Go(b.Release)
	}
	readers.Wait()
	if b.declared(t, "main.(*Cart).Add", "c").Type != cart || len(cart.Elem().Fields()) != 12 {
		t.Error("a type changed")
	}
	must(t, b.Close())
	if exercise(b.Binary); !errors.Is(b.Err(), os.ErrClosed) {
		t.Error(b.Err())
	}
}

// typeGraph returns the types that a Cart leads to.
func typeGraph(t testing.TB, b *Binary) []*Type {
	cart, err := b.LookupType("main.Cart")
	must(t, err)
	g, err := b.LookupType("runtime.g")
	must(t, err)
	all, seen := []*Type{cart, g}, map[*Type]bool{nil: true, cart: true, g: true}
	for i := 0; i < len(all); i++ {
		eachEdge(all[i], func(to *Type) {
			if !seen[to] {
				seen[to], all = true, append(all, to)
			}
		})
	}
	return all
}

func eachEdge(t *Type, visit func(*Type)) {
	visit(t.Elem())
	visit(t.Key())
	for _, f := range t.Fields() {
		visit(f.Type)
	}
}

func TestWalkingResolvedTypesAllocatesNothing(t *testing.T) {
	b := openPath(t, fixture.Build(t, shapesDir), Options{})
	all := typeGraph(t, b)
	allocations := testing.AllocsPerRun(5, func() {
		for _, typ := range all {
			eachEdge(typ, func(*Type) {})
			if typ.Runtime != 0 {
				_, _ = b.TypeAt(typ.Runtime)
			}
		}
	})
	if allocations != 0 || len(all) < 100 {
		t.Errorf("%v allocations for %d types", allocations, len(all))
	}
}

func BenchmarkTypeGraph(b *testing.B) {
	path := fixture.Build(b, shapesDir, fixture.Stripped())
	b.Run("first", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			b.StopTimer()
			bin := openPath(b, path, Options{})
			b.StartTimer()
			b.ReportMetric(float64(len(typeGraph(b, bin))), "types")
			must(b, bin.Close())
		}
	})
	b.Run("again", func(b *testing.B) {
		b.ReportAllocs()
		all := typeGraph(b, openPath(b, path, Options{}))
		for b.Loop() {
			for _, t := range all {
				eachEdge(t, func(*Type) {})
			}
		}
	})
}
