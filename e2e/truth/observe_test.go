package truth

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/e2e/internal/oracle/recorder"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// probesAtOnce is how many are attached to one process, so that their records fit in the ring buffer.
const probesAtOnce = 400

var limits = probes.Limits{Rate: 1e-6, Burst: recorder.Hits, Depth: recorder.Depth, Items: recorder.Items, String: recorder.String}

// A stepped trap is charged far more than all else that a probe does, so that
// what it has spent tells how many of its traps were stepped.
const steppedCharge = 4 * time.Second

// A trial is a plan, and what to do with its results.
type trial struct {
	plan  *plan.Plan
	judge func(*direct.Probe)
}

// asBuilt is source that is known to be right.
var asBuilt = source.Func(os.ReadFile)

// measure probes a subject with source and without, and adds the results to the report.
func (r *report) measure(t *testing.T, s *subject) {
	for kind := range strings.SplitSeq(*sources, ",") {
		files, ok := map[string]source.Files{"with": asBuilt, "without": nil}[kind]
		if !ok {
			t.Fatalf("-sources has %q; it takes with and without", kind)
		}
		s.measure(t, files, r.score(kind))
	}
}

func (s *subject) measure(t *testing.T, files source.Files, into *score) {
	runtime := direct.Load(t)
	s.Options.Source, s.Options.Memo = files, new(plan.Memo)
	j := &judge{subject: s, score: into, sourced: into.kind == "with"}
	for _, plans := range []func(*testing.T, func(trial)){j.planLines, j.planCalls} {
		var batch []trial
		plans(t, func(next trial) {
			if batch = append(batch, next); len(batch) == probesAtOnce {
				s.try(t, runtime, batch)
				batch = nil
			}
		})
		s.try(t, runtime, batch)
	}
}

func (j *judge) planLines(t *testing.T, add func(trial)) {
	for _, i := range j.lines {
		line := j.Lines[i]
		began := time.Now()
		planned, err := j.Compile(probes.Spec{File: line.File, Line: line.Line, Limits: limits})
		j.planning += time.Since(began)
		if _, refused := errors.AsType[*probes.Refusal](err); err != nil && !refused {
			t.Errorf("%v: %v", line.Place, err)
		}
		j.verdict(i, err)
		if err == nil {
			add(trial{planned, func(p *direct.Probe) { j.line(i, p) }})
		}
	}
}

func (j *judge) planCalls(t *testing.T, add func(trial)) {
	names, count := map[oracle.Place][]string{}, map[oracle.Place]int{}
	for fn := range j.Catalog.All() {
		if place := (oracle.Place{File: fn.File, Line: fn.Line}); fn.Probeable && !fn.Wrapper {
			names[place] = append(names[place], fn.Name)
		}
	}
	for _, fn := range j.Functions {
		count[fn.Place]++
	}
	for _, i := range j.functions {
		place := j.Functions[i].Place
		if len(names[place]) != 1 || count[place] != 1 || j.truth.Returns[i] == nil {
			continue
		}
		planned, err := j.Compile(probes.Spec{Function: names[place][0], Limits: probes.Limits{Rate: limits.Rate, Burst: 4 * recorder.Hits}})
		if err == nil {
			add(trial{planned, func(p *direct.Probe) { j.calls(i, p) }})
		} else if _, refused := errors.AsType[*probes.Refusal](err); !refused {
			t.Errorf("%v: %v", place, err)
		}
	}
}

// try runs the work once in a new process, under a batch of probes.
func (s *subject) try(t *testing.T, runtime *bpf.Runtime, batch []trial) {
	if len(batch) == 0 {
		return
	}
	target := s.StartOn(t, runtime)
	target.Charge.Stepped = steppedCharge
	if s.greets {
		target.Wait()
	}
	installed := make([]*direct.Probe, len(batch))
	for i, trial := range batch {
		installed[i] = target.Install(trial.plan)
	}
	target.Arm()
	target.Run()
	fixture.Must(t, target.Cmd.Process.Kill())
	if err := target.Cmd.Wait(); fmt.Sprint(err) != "signal: killed" {
		t.Fatalf("the program ended under its probes: %v", err)
	}
	target.Detach()
	for i, p := range installed {
		if c := p.Counters(); c.Dropped > 0 {
			t.Fatalf("the kernel dropped %d records, so the rest cannot be lined up", c.Dropped)
		}
		// A call's snapshot comes when it ends, and has the time at which it began.
		slices.SortStableFunc(p.Snapshots, func(a, b *probes.Snapshot) int { return a.Time.Compare(b.Time) })
		batch[i].judge(p)
	}
}
