// Package truth checks the variables of optimised code against the same
// program built without optimisation, where each has one place in the frame
// and is always what the source says.
package truth

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

var list = flag.Bool("wrong", false, "list the wrong values")

// The runtime's own packages are optimised in every build, so they are no use here.
var packages = flag.String("packages", "net/url|net/netip|path|encoding/csv|text/scanner", "a pattern of those to probe")

// hitsCompared is how many runs of each line are captured.
const hitsCompared = 6

type place struct {
	file string
	line int
}

// A run is what probes on many lines saw in one run of the program.
type run struct {
	hits   map[place]uint64
	values map[place][]map[string]string
}

func observe(t *testing.T, build *direct.Build, places []place) run {
	target := build.Start(t)
	attached := map[place]*direct.Probe{}
	for _, p := range places {
		spec := probes.Spec{File: p.file, Line: p.line, Limits: probes.Limits{Rate: 1e-6, Burst: hitsCompared, Items: 8, String: 32}}
		planned, err := build.Compile(spec)
		if _, refused := errors.AsType[*probes.Refusal](err); err == nil {
			attached[p] = target.Install(planned)
		} else if !refused {
			t.Fatalf("%v: %v", p, err)
		}
	}
	target.Arm()
	target.Run()
	target.Detach()
	r := run{map[place]uint64{}, map[place][]map[string]string{}}
	for p, probe := range attached {
		r.hits[p] = probe.Counters().Hits
		for _, s := range probe.Snapshots {
			values := map[string]string{}
			for _, v := range slices.Concat(s.Args, s.Locals) {
				flatten(values, v.Name, v)
			}
			r.values[p] = append(r.values[p], values)
		}
	}
	return r
}

// flatten keeps what does not depend on addresses, on the allocator or on other memory.
func flatten(into map[string]string, name string, v probes.Value) {
	switch {
	case v.Kind == "struct":
		for _, field := range v.Children {
			flatten(into, name+"."+field.Name, field)
		}
	case v.Len != nil && (v.Kind == "slice" || v.Kind == "string"):
		into[name] = fmt.Sprint("len ", *v.Len)
	case v.Value != nil && v.Kind != "uintptr" && v.Kind != "func":
		into[name] = *v.Value
	case v.Nil:
		into[name] = "nil"
	case v.Address != "" || v.Kind == "interface" && (v.Unavailable == nil || v.Unavailable.Code == probes.DepthLimit):
		into[name] = "not nil"
	}
}

type score struct{ right, wrong, missing int }

func (s score) String() string {
	return fmt.Sprintf("%d right, %d wrong (%.2f%% of those shown), %d missing", s.right, s.wrong, 100*float64(s.wrong)/float64(s.right+s.wrong), s.missing)
}

// compare scores each variable at each line once: wrong if any hit has it wrong.
func compare(t *testing.T, truth, got run, places []place) (s score) {
	for _, p := range places {
		if truth.hits[p] != got.hits[p] || len(truth.values[p]) == 0 {
			continue // the compiler merged or moved the line, so its runs cannot be lined up
		}
		for _, name := range slices.Sorted(maps.Keys(truth.values[p][0])) {
			var seen bool
			var wrong string
			for i, values := range got.values[p] {
				want, known := truth.values[p][i][name]
				if value, ok := values[name]; ok && known {
					if seen = true; value != want {
						wrong = cmp.Or(wrong, fmt.Sprintf("%s:%d: %s is %s, not %s", p.file, p.line, name, want, value))
					}
				}
			}
			switch {
			case wrong != "":
				if s.wrong++; *list {
					t.Log(wrong)
				}
			case seen:
				s.right++
			default:
				s.missing++
			}
		}
	}
	return s
}

func linesOfFunctionsThatRun(t *testing.T, build *direct.Build, packages string) (places []place) {
	target := build.Start(t)
	p := target.Attach(probes.Spec{FunctionPattern: `^(` + packages + `)\.`, At: probes.AtEntry, Log: "ran"})
	target.Run()
	target.Detach()
	ran, files := map[string]bool{}, map[string]bool{}
	for _, s := range p.Snapshots {
		ran[s.Function], files[s.File] = true, true
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		lines, _ := build.Binary.Lines(file)
		for _, line := range lines {
			if sites, _ := build.Binary.LineSites(file, line); len(sites) == 1 && ran[sites[0].Function] {
				places = append(places, place{file, line})
			}
		}
	}
	return places
}

// keepSteady drops what differs between two runs of one build, as what follows a map's order does.
func keepSteady(r, again run) {
	for p, hits := range r.values {
		for i, values := range hits {
			if r.hits[p] != again.hits[p] || !maps.Equal(values, again.values[p][i]) {
				delete(r.values, p)
				break
			}
		}
	}
}

// measure scores the variables of some packages, as borescope shows them and as the location lists alone do.
func measure(t *testing.T, packages string) (ours, listed score) {
	plain := direct.Open(t, fixture.Build(t, "testdata/steady", fixture.Flags("-gcflags=all=-N -l")))
	optimised := direct.Open(t, fixture.Build(t, "testdata/steady"))
	options := plan.Options{Redact: new(redact.Rules), Memo: new(plan.Memo)}
	plain.Options, optimised.Options = options, options

	places := linesOfFunctionsThatRun(t, plain, packages)
	truth := observe(t, plain, places)
	places = slices.DeleteFunc(places, func(p place) bool { return truth.hits[p] == 0 })
	keepSteady(truth, observe(t, plain, places))
	ours = compare(t, truth, observe(t, optimised, places), places)
	optimised.Options.PlainSites = true
	listed = compare(t, truth, observe(t, optimised, places), places)
	t.Logf("variables at %d lines\nby location lists alone: %v\nby the flow of values:   %v", len(places), listed, ours)
	return ours, listed
}

func TestOptimisedValuesAgreeWithUnoptimised(t *testing.T) {
	// Some assignments leave no trace in the code, so none wrong is out of reach.
	if ours, listed := measure(t, *packages); ours.right < 1000 || 5*ours.wrong > listed.wrong || 10*ours.right < 9*listed.right {
		t.Error("want under a fifth as many wrong, and nine tenths as many right")
	}
}

func TestKnownTrapsOfLocationListsShowNoWrongValue(t *testing.T) {
	if ours, listed := measure(t, "main"); ours.wrong > 0 || listed.wrong < 6 {
		t.Error("want none wrong, where the lists have several")
	}
}
