// Package failures tests the probes that catch errors and panics, on real processes.
package failures

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

var seeds = flag.Int("seeds", 1, "how many programs of call chains to generate")

// writeModule writes files to a folder whose name depends on nothing else, so that its build is cached.
func writeModule(t testing.TB, name string, files map[string]string) string {
	dir := filepath.Join(fixture.CacheDir(), "failures", name)
	for path, text := range files {
		fixture.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		fixture.Must(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
	}
	return dir
}

func TestEachBirthIsFoundOnceAndNothingElse(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { checkChains(t, seed) })
	}
}

func checkChains(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 16))
	source, table, bornAt, decidedAt := prelude, "", map[string]int{}, map[string]int{}
	var chains [][]link
	for number := range 3 * len(births) {
		links := newChain(r, number)
		for _, l := range links {
			before, _, _ := strings.Cut(l.body, "// born")
			bornAt[l.name] = 1 + strings.Count(source+before, "\n")
			decidedAt[l.name] = 1 + strings.Count(source+before[:strings.LastIndex(before, "\nif ")+1], "\n")
			source += l.body
		}
		chains, table = append(chains, links), table+links[len(links)-1].name+",\n"
	}
	dir := writeModule(t, fmt.Sprint("chains", seed), map[string]string{
		"go.mod":     "module chains\ngo 1.20\nrequire lib v0.0.0\nreplace lib => ./lib\n",
		"main.go":    source + "var chains = []func(int) error{\n" + table + "}\n",
		"lib/go.mod": "module lib\ngo 1.20\n",
		"lib/lib.go": library,
	})
	target := direct.Open(t, fixture.Build(t, dir)).Start(t)
	target.Run(0, 0) // it has started
	probe := target.Attach(probes.Spec{On: probes.OnError})

	total := 0
	for number, links := range chains {
		// Twice, since a sentinel is the same value each time that it is born.
		for x := range 2 * inputs {
			born, fails := links[len(links)-1].model(x)
			if printed := target.Run(number, x); printed[0] != fmt.Sprint(fails) {
				t.Fatalf("chain %d printed %s for %d, so the model is wrong", number, printed, x)
			}
			var got, want []string
			for _, name := range born {
				want = append(want, fmt.Sprint(name, ":", bornAt[name]))
			}
			for _, s := range probe.Snapshots {
				// An inlined function's return has no line of its own in the code, so it has that of its condition or of what precedes it.
				if name := linkOf(s.Function); s.Stack[0].Inlined && (s.Line == decidedAt[name] || s.Line == bornAt[name]-1) {
					s.Line = bornAt[name]
				}
				got = append(got, fmt.Sprint(linkOf(s.Function), ":", s.Line))
				if s.Error == nil || len(s.Error.Children) != 1 {
					t.Errorf("chain %d: the error at %s:%d is %+v", number, s.Function, s.Line, s.Error)
				}
			}
			if total += len(want); !slices.Equal(got, want) {
				var text strings.Builder
				for _, l := range links {
					text.WriteString(l.body)
				}
				t.Errorf("chain %d with x = %d: got births at %q, want %q, of\n%s", number, x, got, want, &text)
				break
			}
		}
	}
	if c := probe.Counters(); !t.Failed() && (c.Hits != uint64(total) || c.Captured != c.Hits || c.Open != 0) {
		t.Errorf("%d births were counted as %+v", total, c)
	}
}

// linkOf returns the link that a function is, or is a closure of. An inlined closure is named after all that it is inlined in.
func linkOf(function string) string {
	parts := strings.Split(function, ".")
	for _, part := range slices.Backward(parts) {
		if strings.Contains(part, "_") {
			return part
		}
	}
	return function
}
