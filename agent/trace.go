package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/agent/internal/engine"
	"github.com/borescope/borescope/internal/diagnosis"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Tracer is one probe in one process, with no server.
type Tracer struct {
	// Config's servers, selectors and spool do not apply.
	Config Config
	// Spec's target is a pid. The trace ends after Limits.Snapshots, unless that is 0.
	Spec probes.Spec

	// Note is told of progress and warnings, and Show of each snapshot. An
	// error from Show ends the trace.
	Note func(string)
	Show func(*probes.Snapshot) error
	// Tick, unless it is nil, is given the counts, but for Stored, as the probe is attached and then twice a second or more.
	Tick func(*probes.Status)

	sources sync.Map // the text of the files that the plan has read, by name
}

// Source returns the text of a file that the probe was planned with, or "".
func (t *Tracer) Source(file string) string {
	text, _ := t.sources.Load(file)
	known, _ := text.([]byte)
	return string(known)
}

const traceID = "trace"

// Run traces until ctx ends, the process does, or enough has been shown. The
// status is nil after a failure that came before any hit.
func (t *Tracer) Run(ctx context.Context) (*probes.Status, error) {
	if err := t.Config.Check(); err != nil {
		return nil, err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	var shown int
	var showErr error
	options, err := t.Config.engineOptions()
	if err != nil {
		return nil, err
	}
	options.Deliver = func(s *probes.Snapshot) bool {
		limit := t.Spec.Limits.Snapshots
		if showErr != nil || limit > 0 && shown == limit {
			return false
		}
		s.ID, s.Host = strconv.Itoa(shown+1), t.Config.Name
		if showErr = t.Show(s); showErr == nil {
			shown++
		}
		if showErr != nil || shown == limit {
			finish()
		}
		return showErr == nil
	}
	var e *engine.Engine
	options.Builds.Fetch = func(_ context.Context, build, file string) ([]byte, error) {
		text, err := e.SourceHere(ctx, build, file)
		t.sources.Store(file, text)
		return text, err
	}
	if e, err = engine.New(options); err != nil {
		return nil, err
	}
	defer followJobControl(e)()
	if err = t.attach(ctx, e); err == nil {
		// Note and Tick can block on a terminal, and the probe must end on time all the same.
		context.AfterFunc(ctx, func() { e.Apply(wire.Desired{Full: true}) })
		err = t.follow(ctx, e)
	}
	e.Close()

	status := statusOf(e)
	if err != nil && status.Counts.Hits == 0 {
		return nil, err
	}
	status.Counts.Stored = uint64(shown)
	status.RevisionCounts = status.Counts
	status.Diagnosis = diagnosis.Of(diagnosis.Facts{Spec: &t.Spec, Status: status, Coverage: status.Coverage}).For(true)
	status.State = probes.Done
	return status, cmp.Or(err, showErr)
}

func statusOf(e *engine.Engine) *probes.Status {
	total := e.Totals()
	status := &probes.Status{
		State: probes.Active, Counts: total.Counts, Coverage: 1, CPUSeconds: total.CPU.Seconds(), LastUnevaluated: total.LastUnevaluated,
	}
	status.Sampled = total.Sampled
	status.RevisionCounts, status.Calls = status.Counts, total.Unseen.Calls(total.Counts.Hits)
	if total.Active > 0 {
		status.Coverage = float64(total.Armed) / float64(total.Active)
		status.HitRate = float64(total.Counts.Hits) / max(total.Armed, 1).Seconds()
	}
	return status
}

func (t *Tracer) attach(ctx context.Context, e *engine.Engine) error {
	pid := t.Spec.Target.PID
	if err := e.Watch(discover.Selection{}.WithPIDs(pid)); err != nil {
		return err
	}
	slow := time.AfterFunc(300*time.Millisecond, func() { t.Note(fmt.Sprintf("reading the executable of process %d", pid)) })
	defer slow.Stop()
	process, err := awaitProcess(ctx, e, pid)
	if err != nil {
		return err
	}
	probe := wire.Probe{ID: traceID, Revision: 1, Spec: t.Spec}
	if !process.DebugInfo {
		t.askDebuginfod(ctx, e, process.Build)
	}
	reply, err := e.Answer(&wire.Request{Build: process.Build, Compile: &probe})
	if err != nil {
		return err
	}
	for _, warning := range reply.Warnings {
		t.Note("warning: " + warning.Reason)
	}
	if n := len(reply.Skipped); n > 0 {
		t.Note(fmt.Sprintf("warning: the pattern leaves out %d of its functions; the first because %s", n, reply.Skipped[0].Reason))
	}
	probe.Anchor = reply.Anchor
	e.Apply(wire.Desired{Set: []wire.Probe{probe}})
	return nil
}

func (t *Tracer) askDebuginfod(ctx context.Context, e *engine.Engine, build string) {
	settings, warnings := t.Config.debuginfod()
	for _, warning := range warnings {
		t.Note("warning: " + warning)
	}
	if len(settings.URLs) > 0 {
		t.Note("the executable is stripped; asking debuginfod")
		e.AwaitDebuginfod(ctx, build)
	}
}

// settling is how long a pid gets to become a Go program: it may have only
// just been started, or be a script that is about to exec one.
const settling = 2 * time.Second

func awaitProcess(ctx context.Context, e *engine.Engine, pid int) (probes.Process, error) {
	for began := time.Now(); ; {
		report := e.Report(false)
		switch {
		case len(report.Processes) > 0 && report.Processes[0].Unavailable != nil:
			return probes.Process{}, fmt.Errorf("process %d cannot be probed: %s", pid, report.Processes[0].Unavailable.Reason)
		case len(report.Processes) > 0:
			return report.Processes[0], nil
		case report.Health.Problem != "":
			return probes.Process{}, errors.New(report.Health.Problem)
		case report.Health.Indexing == 0 && time.Since(began) > settling:
			return probes.Process{}, fmt.Errorf("process %d is not a running Go program", pid)
		}
		select {
		case <-ctx.Done():
			return probes.Process{}, errors.New("interrupted before the probe was attached")
		case <-e.Changed():
		case <-time.After(settling / 10):
		}
	}
}

func (t *Tracer) follow(ctx context.Context, e *engine.Engine) error {
	var attached, disarmed bool
	var lapses int64
	ticks := time.Tick(500 * time.Millisecond)
	for {
		instances := e.Report(false).Instances
		if ctx.Err() != nil {
			return nil
		}
		if len(instances) == 0 {
			t.Note(fmt.Sprintf("process %d has ended", t.Spec.Target.PID))
			return nil
		}
		switch in := instances[0]; {
		case in.State == probes.Failed:
			return &probes.Refusal{Code: in.Code, Detail: in.Reason}
		case in.State == probes.Active && !attached:
			attached = true
			t.Note(fmt.Sprintf("attached to process %d", in.PID))
		case e.Lapses() > lapses:
			lapses = e.Lapses()
			t.Note("the probe was detached while borescope was stopped, or its output was not read; hits in that time are not counted")
		case in.State == probes.Active && !in.Armed && !disarmed && lapses == 0 && t.Spec.Record == nil:
			disarmed = true
			t.Note(fmt.Sprintf("the probe is hot, so it is armed only part of the time, to stay within %v%% of a core", t.Config.CPUBudget))
		}
		if attached && t.Tick != nil {
			t.Tick(statusOf(e))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-e.Changed():
		case <-ticks:
		}
	}
}
