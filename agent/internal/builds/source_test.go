package builds

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// openWith returns a build whose source comes from fetch, and what is told of its changes.
func openWith(t *testing.T, fetch func(file string) ([]byte, error)) (*Build, <-chan *Build) {
	changed := make(chan *Build, 16)
	cache, err := New(Options{
		Dir: t.TempDir(), Changed: func(b *Build) { changed <- b }, Closed: func(*File) {},
		Fetch: func(_ context.Context, _, file string) ([]byte, error) { return fetch(file) },
	})
	must(t, err)
	t.Cleanup(cache.Close)
	exe, err := os.Open(fixture.Build(t, "../../../e2e/testdata/greedy"))
	must(t, err)
	defer exe.Close()
	file := cache.Acquire(exe, exe.Name())
	t.Cleanup(func() { cache.Release(file) })
	must(t, file.Err)
	return file.Build, changed
}

func TestAPlanThatLackedAFileIsMadeAgainWhenItComes(t *testing.T) {
	var uploaded sync.Map
	build, changed := openWith(t, func(file string) ([]byte, error) {
		if text, ok := uploaded.Load(file); ok {
			return text.([]byte), nil
		}
		return nil, errors.New("upload it")
	})
	plan := func() *Plan {
		p, err := build.Plan(&wire.Probe{ID: "p", Spec: probes.Spec{Function: "main.bulky", At: probes.AtEntry}})
		must(t, err)
		t.Cleanup(p.Release)
		return p
	}
	first := plan()
	if _, err := (&files{build: build, forPlan: first}).File("other.go"); err == nil || err.Error() != "upload it" {
		t.Fatalf("got %v", err)
	}
	build.askAgain()
	if first.Stale() || plan() != first {
		t.Error("the plan was given up before any source came")
	}
	uploaded.Store("other.go", []byte("package main"))
	build.SourceMayHaveCome()
	<-changed
	if second := plan(); !first.Stale() || second == first || second.Stale() {
		t.Errorf("stale: the first plan %v, and the second %v", first.Stale(), second.Stale())
	}
}

func TestTheAgentHoldsTheServersTextToTheLimitsAndWaitsOnlyOnce(t *testing.T) {
	asked := 0
	build, _ := openWith(t, func(file string) ([]byte, error) {
		if asked++; file == "deep.go" {
			return []byte("package p; var x = " + strings.Repeat("!", 2*source.MaxNesting) + "true"), nil
		}
		return nil, source.Unused(file, ErrNoAnswer, source.Later)
	})
	text := build.Source()
	for _, c := range [][2]string{{"deep.go", "levels deep"}, {"a.go", "not answered"}, {"b.go", "not answered"}} {
		if got, err := text.File(c[0]); got != nil || err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %d bytes, %v", c[0], len(got), err)
		}
	}
	if asked != 2 {
		t.Errorf("the server was asked %d times, want 2", asked)
	}
}
