// Package explore probes everything in other people's code while that code's
// own tests run. The tests must end as they do without probes, and every hit
// must be accounted for.
package explore

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
)

var (
	full     = flag.Bool("full", false, "explore every subject and every function, not a slice")
	seed     = flag.Uint64("seed", 1, "chooses the samples")
	lines    = flag.Int("lines", 1000, "with -full, the lines to probe in each subject")
	failures = flag.Bool("failures", false, "place only the probes on errors and on panics")
	examples = flag.Int("examples", 3, "how many places to print for each fault and each reason")
)

// A reach is how much of one subject is probed.
type reach struct{ functions, inlined, lines, recordings int }

func TestExplore(t *testing.T) {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("loading BPF needs root")
	}
	r := reach{functions: 600, inlined: 30, lines: 200, recordings: 12}
	if *full {
		r = reach{functions: 1 << 30, inlined: 200, lines: *lines, recordings: 200}
	}
	total := newTally()
	for _, s := range subjects {
		if !*full && !s.quick {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			found := newTally()
			defer func() {
				fmt.Fprintf(t.Output(), "%s\n", found)
				total.merge(found)
			}()
			explore(t, s, r, found)
			if found.faulty() {
				t.Errorf("found faults, with -seed %d", *seed)
			}
		})
	}
	fmt.Fprintf(t.Output(), "in all:\n%s\n", total)
}

func explore(t *testing.T, s subject, r reach, found *tally) {
	e := newExplorer(t, s, found)
	if *failures {
		e.run(e.planFailures(s))
		return
	}
	functions, inlined := e.survey()
	e.round("functions", e.planFunctions(sample(e.random, functions, r.functions), false))
	// An inlined function and a line are planned alike, so they share a run.
	e.round("lines", append(e.planFunctions(sample(e.random, inlined, r.inlined), true), e.planLines(e.sampleLines(r.lines))...))
	e.round("recordings", e.planRecordings(r.recordings))
	e.run(e.planFailures(s))
}

// newExplorer builds a subject, and runs it without probes.
func newExplorer(t *testing.T, s subject, found *tally) *explorer {
	program := s.build(t)
	e := &explorer{
		Build: direct.Open(t, program.path), t: t, program: program, found: found,
		random: rand.New(rand.NewPCG(*seed, 0)), hit: map[string]bool{},
	}
	e.Options.Memo = new(plan.Memo)
	e.plain = program.run(t, func(int) {})
	if e.plain.passes() == 0 || e.plain.exit != nil {
		t.Fatalf("without probes, %d tests pass and the end is %v:\n%s", e.plain.passes(), e.plain.exit, e.plain.tail())
	}
	found.add(work, "tests that pass", e.plain.passes())
	return e
}

// An explorer is the state of one subject's exploration.
type explorer struct {
	*direct.Build
	t       *testing.T
	program program
	plain   ending // without probes
	random  *rand.Rand
	found   *tally
	hit     map[string]bool // the places that have run
}

// round runs the subject under the probes: once, unless they need more
// descriptors than a process may have.
func (e *explorer) round(name string, all []*probe) {
	before := e.found.add(work, "hits", 0).count
	for some := range slices.Chunk(all, probesAtOnce(e.t)) {
		began := time.Now()
		e.run(some)
		e.t.Logf("%s: %d probes, %v (%v without probes)", name, len(some), time.Since(began).Round(time.Millisecond), e.plain.took.Round(time.Millisecond))
	}
	if e.found.add(work, "hits", 0).count == before {
		e.t.Errorf("%s: none of %d probes was hit", name, len(all))
	}
}

// sample returns n of all, or all of them, in their order.
func sample[T any](random *rand.Rand, all []T, n int) []T {
	chosen := random.Perm(len(all))[:min(n, len(all))]
	slices.Sort(chosen)
	some := make([]T, len(chosen))
	for i, at := range chosen {
		some[i] = all[at]
	}
	return some
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
