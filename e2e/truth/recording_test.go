package truth

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/e2e/internal/oracle/recorder"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/probes"
)

// recordingsAtOnce is few, since each has a trap on every line of its callees too.
const recordingsAtOnce = 60

func TestRecordingsOfGeneratedFunctions(t *testing.T) {
	var total recordingScore
	for seed, left := *firstSeed, *functions; left > 0; seed, left = seed+1, left-functionsInAProgram {
		total.measure(t, open(t, generate(t, seed, min(left, functionsInAProgram)), nil, *only))
	}
	total.report(t)
}

func TestRecordingsOfPackages(t *testing.T) {
	needsNewGo(t)
	sets := map[string][]string{"tuned": tuned, "unseen": unseen}
	pattern := *only
	if !*full && pattern == "" {
		pattern = "encoding/csv|go-humanize"
		delete(sets, "unseen")
	}
	for set, packages := range sets {
		t.Run(set, func(t *testing.T) {
			var total recordingScore
			total.measure(t, open(t, "testdata/"+set, packages, pattern))
			total.report(t)
		})
	}
}

func TestRecordingsOfTraps(t *testing.T) {
	var total recordingScore
	total.measure(t, open(t, "testdata/traps", nil, *only))
	total.report(t)
}

type recordingScore struct {
	calls, lines, unseen int // that were compared, and the runs of lines that are said to be no step
	assigned, shown      int
	faults               []string
	missing              map[string]int // by reason
}

func (r *recordingScore) report(t *testing.T) {
	t.Logf("%d calls and %d steps compared, besides %d runs of lines said to be unseen; %d of %d assignments have their value; %d faults",
		r.calls, r.lines, r.unseen, r.shown, r.assigned, len(r.faults))
	for reason, n := range r.missing {
		t.Logf("%6d %s", n, reason)
	}
	const examples = 40
	for _, fault := range r.faults[:min(len(r.faults), examples)] {
		t.Error(fault)
	}
	if r.lines == 0 || 2*r.shown < r.assigned {
		t.Error("too little was recorded to tell")
	}
}

// measure records the first calls of each function that is never inlined, so that they can be lined up with the copy's.
func (r *recordingScore) measure(t *testing.T, s *subject) {
	if r.missing == nil {
		r.missing = map[string]int{}
	}
	s.Options.Source, s.Options.Memo = asBuilt, new(plan.Memo)
	j := &pathJudge{t: t, judge: judge{subject: s}, recordingScore: r, at: map[oracle.Place][]int{}}
	for i, fn := range s.Functions {
		j.at[fn.Place] = append(j.at[fn.Place], i)
	}
	var trials []trial
	for fn := range s.Catalog.All() {
		found := j.at[oracle.Place{File: fn.File, Line: fn.Line}]
		if !fn.Probeable || fn.Wrapper || fn.InlinedCalls > 0 || isLoopBody(fn.Name) ||
			len(found) != 1 || !slices.Contains(s.functions, found[0]) || s.truth.Paths[found[0]] == nil {
			continue
		}
		first := limits
		first.Burst = recorder.PathCalls
		planned, err := s.Compile(probes.Spec{Function: fn.Name, Limits: first, Record: new(probes.DefaultRecord())})
		if err == nil {
			trials = append(trials, trial{planned, func(p *direct.Probe) { j.recordings(found[0], p) }})
		} else if _, refused := errors.AsType[*probes.Refusal](err); !refused {
			t.Errorf("%s: %v", fn.Name, err)
		}
	}
	runtime, began := direct.Load(t), time.Now()
	for batch := range slices.Chunk(trials, recordingsAtOnce) {
		s.try(t, runtime, batch)
	}
	t.Logf("%d functions recorded in %v", len(trials), time.Since(began).Round(time.Millisecond))
}

func isLoopBody(function string) bool {
	return strings.Contains(function[strings.LastIndexByte(function, '.')+1:], "-range")
}

func readText(_, file string) string {
	text, _ := os.ReadFile(file) // a listing can do without
	return string(text)
}

func (r *recordingScore) add(other *recordingScore) {
	r.calls, r.lines, r.unseen = r.calls+other.calls, r.lines+other.lines, r.unseen+other.unseen
	r.assigned, r.shown, r.faults = r.assigned+other.assigned, r.shown+other.shown, append(r.faults, other.faults...)
	for reason, n := range other.missing {
		r.missing[reason] += n
	}
}
