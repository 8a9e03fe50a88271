package look_test

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

var variants = flag.String("variants", "default pie stripped", "the ways in which to build the parked program, as for fixture.Variant")

var (
	header  = regexp.MustCompile(`^goroutine (\d+) \[([^,\]]+)`)
	creator = regexp.MustCompile(`^created by (\S+)(?: in goroutine (\d+))?$`)
)

// parseDump returns each goroutine of runtime.Stack's text, in the form that account gives.
func parseDump(t *testing.T, dump string) map[uint64][]string {
	all := map[uint64][]string{}
	for block := range strings.SplitSeq(strings.TrimSpace(dump), "\n\n") {
		lines := strings.Split(block, "\n")
		m := header.FindStringSubmatch(lines[0])
		id, err := strconv.ParseUint(m[1], 10, 64)
		must(t, err)
		all[id] = []string{m[2]}
		for lines = lines[1:]; len(lines) > 0; lines = lines[2:] {
			if strings.HasPrefix(lines[0], "...") { // the middle of a deep stack
				all[id] = append(all[id], "...")
				break
			}
			place, _, _ := strings.Cut(strings.TrimSpace(lines[1]), " ")
			if m := creator.FindStringSubmatch(lines[0]); m != nil {
				all[id] = append(all[id], fmt.Sprintf("created by %s %s in %s", gobin.BaseName(m[1]), place, m[2]))
				continue
			}
			function := gobin.BaseName(lines[0][:strings.LastIndexByte(lines[0], '(')])
			if function == "panic" {
				function = "runtime.gopanic"
			}
			all[id] = append(all[id], function+" "+place)
		}
	}
	return all
}

func account(g *probes.GoroutineGroup, e *probes.Goroutine) []string {
	lines := []string{g.State}
	for _, f := range e.Stack {
		lines = append(lines, fmt.Sprintf("%s %s:%d", f.Function, f.File, f.Line))
	}
	if g.StackTruncated {
		return append(lines, "...")
	}
	if f := g.CreatedBy; f != nil {
		parent := strings.TrimPrefix(strconv.FormatUint(e.Parent, 10), "0")
		lines = append(lines, fmt.Sprintf("created by %s %s:%d in %s", f.Function, f.File, f.Line, parent))
	}
	return lines
}

func parked(t *testing.T, variant string) *subject {
	options := []fixture.Option{fixture.Variant(variant)}
	if strings.Contains(variant, "external") {
		options = append(options, fixture.Flags("-tags=callback"))
	}
	return start(t, "parked", options...)
}

func eachVariant(t *testing.T, test func(*testing.T, *subject)) {
	for variant := range strings.FieldsSeq(*variants) {
		t.Run(variant, func(t *testing.T) { test(t, parked(t, variant)) })
	}
}

func TestStacksEqualTheRuntimesOwn(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, s *subject) {
		want := parseDump(t, s.printed)
		if len(want) < 35 {
			t.Fatalf("the dump has only %d goroutines", len(want))
		}
		for _, g := range s.goroutines("", probes.MaxExamples).Items {
			for _, e := range g.Examples {
				got, wanted := account(&g, &e), want[e.Goroutine]
				if e.Goroutine == 1 { // which took the dump
					continue
				}
				if n := len(wanted); g.StackTruncated && n > 0 && n < len(got) && wanted[n-1] == "..." {
					got = append(got[:n-1], "...") // the runtime prints fewer
				}
				if strings.Join(got, "\n") != strings.Join(wanted, "\n") {
					t.Errorf("goroutine %d is\n%s\nand the runtime says\n%s", e.Goroutine, strings.Join(got, "\n"), strings.Join(wanted, "\n"))
				}
				delete(want, e.Goroutine)
			}
		}
		for id, lines := range want {
			t.Errorf("goroutine %d is missing:\n%s", id, strings.Join(lines, "\n"))
		}
	})
}

func TestAPatternKeepsTheStacksThatMatchIt(t *testing.T) {
	t.Parallel()
	s := parked(t, "default")
	answer := s.goroutines(`pool\)\.work$`, 0)
	if len(answer.Items) != 1 || answer.Items[0].Count != 4 || len(answer.Items[0].Examples) != 0 {
		t.Errorf("got %+v", answer.Items)
	}
	if want := len(parseDump(t, s.printed)) + 1 - 4; answer.Unmatched+answer.Moved != want {
		t.Errorf("got %+v, and want %d others", answer.GoroutineCounts, want)
	}
}
