package engine

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/agent/internal/traced"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

type process struct {
	*discover.Process
	text  *traced.Text
	users sync.WaitGroup // of its files

	// Guarded by the engine.
	file      *builds.File // nil until it is identified
	instances map[string]*instance
	filedAs   string      // the service in its keys
	looking   *time.Timer // see lookForLibraries
	unread    string      // what that found
}

// A pid that execs its own file again has the old program's traps until their
// links close, so the two programs share their claims.
type claims struct {
	traced.Claims
	processes int
}

// scan reports whether anything is going on: a probe is wanted, or a process came or went.
func (e *Engine) scan(scanner *discover.Scanner) (busy bool) {
	begun, ended, renamed := scanner.Scan()
	e.mu.Lock()
	defer e.mu.Unlock()
	if problem := scanner.Problem(); problem != e.problem {
		if e.problem == "" {
			slog.Warn(problem)
		}
		e.problem = problem
		e.changed.raise()
	}
	if n := scanner.Unidentified(); n != e.unidentified {
		e.unidentified = n
		e.changed.raise()
	}
	for _, found := range ended {
		if p := e.processes[found.PID]; p != nil {
			e.removeProcess(p)
		}
	}
	for _, found := range renamed {
		if p := e.processes[found.PID]; p != nil {
			e.refile(p)
		}
	}
	for _, found := range begun {
		if e.claims[found.PID] == nil {
			e.claims[found.PID] = &claims{}
		}
		c := e.claims[found.PID]
		c.processes++
		p := &process{Process: found, text: traced.Of(found, &c.Claims), instances: map[string]*instance{}}
		e.processes[p.PID] = p
		if !e.kernel.IsWatchdog(p.PID) { // which is part of the agent
			e.opening++
			p.users.Go(func() { e.identify(p) })
		}
	}
	e.fillRoom()
	return len(e.probes)+len(begun)+len(ended) > 0
}

func (e *Engine) identify(p *process) {
	file := e.builds.Acquire(p.Exe, p.Path)
	defer e.alive(p) // it may have ended before its file was watched
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.changed.raise()
	e.opening--
	p.file = file
	switch {
	case e.processes[p.PID] != p:
	case errors.Is(file.Err, gobin.ErrNotGo):
		e.lookForLibraries(p, firstLook)
	case e.builds.Overwritten(file):
		e.rediscover(p)
	case file.Err != nil:
		slog.Warn("a process cannot be probed", "pid", p.PID, "service", p.Identity().Service, "error", file.Err)
		e.lookForLibraries(p, firstLook) // with -linkshared, even the runtime is in one
	default:
		p.Watched()
		e.file(p)
	}
}

// file makes a process one that can be probed, and gives it the probes that it should have.
func (e *Engine) file(p *process) {
	p.filedAs = p.Identity().Service
	for _, key := range p.keys() {
		e.services.add(key, p)
		for probe := range e.targets[key] {
			e.reconcile(probe, p)
		}
	}
}

// refile follows a change of a process's names or labels. A probe that still matches stays attached.
func (e *Engine) refile(p *process) {
	e.changed.raise()
	if _, filed := e.services[anyProcess][p]; !filed {
		return
	}
	for _, key := range p.keys() {
		e.services.remove(key, p)
	}
	for id := range p.instances {
		e.reconcile(e.probes[id], p)
	}
	e.file(p)
}

func (e *Engine) removeProcess(p *process) {
	delete(e.processes, p.PID)
	if p.looking != nil {
		p.looking.Stop()
	}
	for _, key := range p.keys() {
		e.services.remove(key, p)
	}
	for _, in := range p.instances {
		e.removeInstance(in)
	}
	e.governor.Forget(p.PID)
	e.changed.raise()
	e.work.Go(func() {
		p.users.Wait()
		if p.file != nil {
			e.builds.Release(p.file)
		}
		p.Close()
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.claims[p.PID].processes--; e.claims[p.PID].processes == 0 {
			delete(e.claims, p.PID)
		}
	})
}

// rediscover drops a process. If it still runs, the next scan finds it anew.
func (e *Engine) rediscover(p *process) {
	p.Forget()
	e.removeProcess(p)
	e.rescan.raise()
}

// fileClosed finds exits and execs at once, and with no polling: each drops the
// kernel's hold on the executable.
func (e *Engine) fileClosed(f *builds.File) {
	var running []*process
	e.mu.Lock()
	for p := range e.services[anyProcess] {
		if p.file == f {
			running = append(running, p)
		}
	}
	e.mu.Unlock()
	for _, p := range running {
		e.alive(p)
	}
}

// alive reports whether a process still runs, and drops it if not.
func (e *Engine) alive(p *process) bool {
	if p.Alive() {
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.processes[p.PID] == p {
		e.rediscover(p)
	}
	return false
}

func (e *Engine) buildChanged(b *builds.Build) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.changed.raise()
	for p := range e.services[anyProcess] {
		if p.file.Build != b {
			continue
		}
		if e.builds.Overwritten(p.file) {
			e.rediscover(p)
			continue
		}
		for _, in := range p.instances {
			in.recheck.raise()
		}
	}
}

// wantedBy is on the path of every change of a probe, so it describes only what a target can name.
func (p *process) wantedBy(probe *wire.Probe) bool {
	id := p.Identity()
	return probe.Wants(&probes.Process{
		PID: p.PID, Service: id.Service, Build: p.file.Build.Hash, PodNames: id.PodNames, PodLabels: id.PodLabels,
	})
}

func (p *process) describe() probes.Process {
	id := p.Identity()
	d := probes.Process{
		PID: p.PID, Service: id.Service, Executable: p.Path, StartedAt: p.StartedAt,
		ContainerID: id.ContainerID, PodUID: id.PodUID, PodNames: id.PodNames, PodLabels: id.PodLabels,
	}
	if b := p.file.Build; b != nil {
		d.Build, d.GoVersion, d.DebugInfo = b.Hash, b.GoVersion, b.DebugInfo()
	} else {
		d.Unavailable = &probes.Note{Code: probes.Unsupported, Reason: cmp.Or(p.unread, p.file.Err.Error())}
	}
	return d
}
