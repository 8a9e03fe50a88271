package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/agent/internal/backlog"
	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/look"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// maxLooking bounds the looks that are under way, and so their memory.
const maxLooking = 2

// lookLine is the name under which all looks share the agent's budget with the probes. No probe has it as an ID.
const lookLine = "a look"

var errTooSlow = &probes.Refusal{
	Code: probes.Timeout, Detail: "the process could not be read in time; look at fewer at once, or raise --agent-cpu-budget",
}

// Look reads a selected process. The error is a *probes.Refusal if it is one for the user.
func (e *Engine) Look(ctx context.Context, build string, question *wire.Look) (wire.Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, question.Wait, errTooSlow)
	defer cancel()
	select {
	case e.looking <- struct{}{}:
		defer func() { <-e.looking }()
	case <-ctx.Done():
		return wire.Reply{}, context.Cause(ctx)
	}
	p := e.hold(build, question)
	if p == nil {
		return wire.Reply{}, errEnded
	}
	defer p.users.Done()
	return lookAt(ctx, p.Process, p.file.Build, question, func(cost time.Duration) (time.Duration, error) {
		e.mu.Lock()
		selected := e.processes[p.PID] == p
		e.mu.Unlock()
		if !selected {
			return 0, errEnded
		}
		e.records.mu.Lock()
		defer e.records.mu.Unlock()
		return e.records.backlog.Spend(lookLine, cost, time.Now()), nil
	})
}

// hold returns the process that a question means, if it is selected and fits the target, and keeps its files open.
func (e *Engine) hold(build string, question *wire.Look) *process {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.processes[question.PID]
	if p == nil || p.file == nil || p.file.Build == nil {
		return nil
	}
	if described := p.describe(); described.Build != build || !question.Target().Matches(&described) {
		return nil
	}
	p.users.Add(1)
	return p
}

// LookAlone is Look with no engine, so it needs no BPF: only leave to read the process.
func LookAlone(ctx context.Context, o Options, question *wire.Look) (from probes.Looked, reply wire.Reply, err error) {
	p, err := findAlone(question.PID)
	if err != nil {
		return from, reply, err
	}
	defer p.Close()
	o.Builds.Changed, o.Builds.Closed = func(*builds.Build) {}, func(*builds.File) {}
	var file *builds.File
	o.Builds.Fetch = func(ctx context.Context, _, name string) ([]byte, error) { return file.Build.SourceHere(ctx, name) }
	cache, err := builds.New(o.Builds)
	if err != nil {
		return from, reply, err
	}
	defer cache.Close()
	file = cache.Acquire(p.Exe, p.Path)
	defer cache.Release(file)
	if errors.Is(file.Err, gobin.ErrNotGo) {
		return from, reply, fmt.Errorf("process %d is not a running Go program", p.PID)
	} else if file.Err != nil {
		return from, reply, fmt.Errorf("process %d cannot be read: %w", p.PID, file.Err)
	}
	if !file.Build.DebugInfo() && len(o.Builds.Debuginfod.URLs) > 0 {
		select {
		case <-file.Build.Asked():
		case <-ctx.Done():
		}
	}
	from = probes.Looked{ProcessID: probes.ProcessID{PID: p.PID}, Service: p.Identity().Service, Build: file.Build.Hash}

	ctx, cancel := context.WithTimeoutCause(ctx, question.Wait, errTooSlow)
	defer cancel()
	budget := backlog.New[struct{}](o.AgentBudget, time.Now())
	reply, err = lookAt(ctx, p, file.Build, question, func(cost time.Duration) (time.Duration, error) {
		return budget.Spend(lookLine, cost, time.Now()), nil
	})
	return from, reply, err
}

func findAlone(pid int) (*discover.Process, error) {
	scanner, err := discover.NewScanner(discover.Selection{}.WithPIDs(pid))
	if err != nil {
		return nil, err
	}
	if begun, _, _ := scanner.Scan(); len(begun) > 0 {
		return begun[0], nil
	}
	if problem := scanner.Problem(); problem != "" {
		return nil, errors.New(problem)
	}
	return nil, fmt.Errorf("process %d is not a running Go program", pid)
}

// A spender charges a budget, and says how long to wait before asking again, or 0.
type spender func(cost time.Duration) (wait time.Duration, err error)

// lookAt does the work on one thread, whose own clock says what it costs.
func lookAt(ctx context.Context, p *discover.Process, b *builds.Build, question *wire.Look, spend spender) (wire.Reply, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var charged time.Duration // from the first piece of work: reading the build is not charged, as for a probe
	pace := func() error {
		for ctx.Err() == nil {
			used := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
			if charged == 0 {
				charged = used
			}
			wait, err := spend(used - charged)
			if charged = used; err != nil || wait == 0 {
				return err
			}
			time.Sleep(wait)
		}
		return context.Cause(ctx)
	}
	deadline, _ := ctx.Deadline()
	reply, err := b.Look(question, look.Options{Pace: pace, Hurry: deadline.Add(-question.Wait / 3)})
	// What was read by pid is this program's only if it still runs.
	if !p.Alive() {
		return wire.Reply{}, errEnded
	}
	return reply, err
}
