package engine

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// The final tally of a probe that has gone is reported for a while, so that it
// outlasts a connection that was already dead. Past maxFinal, once must do.
const (
	keepFinal = 3 * wire.Silence
	maxFinal  = 256
)

// A tally is a probe's running total on this host.
type tally struct {
	past      probes.Tally // of the runs that have closed
	names     series.Names
	instances map[*instance]struct{}
	attaching chan struct{} // see awaitAttaching
	reported  time.Time     // when the final figures first were
}

func (e *Engine) tallyOf(id string) *tally {
	t := e.tallies[id]
	if t == nil {
		t = &tally{past: probes.Tally{Probe: id, ID: rand.Text()}, instances: map[*instance]struct{}{}}
		t.attaching = make(chan struct{}, maxAttaching)
		e.tallies[id] = t
	}
	t.reported = time.Time{}
	return t
}

// Report returns the state of everything. Say if the listener is a new one,
// who has heard no earlier report.
func (e *Engine) Report(newListener bool) wire.Report {
	e.mu.Lock()
	defer e.mu.Unlock()
	health := probes.Health{Indexing: e.opening, Problem: e.problem, Unidentified: e.unidentified}
	report := wire.Report{Instances: e.crowdedOut(), Health: health}
	for _, p := range e.processes {
		if p.file != nil && (p.unread != "" || !errors.Is(p.file.Err, gobin.ErrNotGo)) {
			report.Processes = append(report.Processes, p.describe())
		}
	}
	now, final := time.Now(), 0
	for id, t := range e.tallies {
		if len(t.instances) == 0 && e.probes[id] == nil {
			if final++; newListener || t.reported.IsZero() {
				t.reported = now
			} else if final > maxFinal || now.Sub(t.reported) > keepFinal {
				delete(e.tallies, id)
				continue
			}
		}
		total := t.past
		t.addInstances(&total, &report)
		t.addSeries(&total)
		report.Tallies = append(report.Tallies, total)
	}
	return report
}

func (t *tally) addInstances(total *probes.Tally, report *wire.Report) {
	for in := range t.instances {
		status := in.status
		status.Armed = status.State == probes.Active && len(in.runs) > 0
		for _, r := range in.runs {
			r.mu.Lock()
			r.addTo(total)
			status.Armed = status.Armed && (r.meter.armed || r.meter.stopped || r.share == 0)
			r.mu.Unlock()
		}
		// One that is closing still counts, but is no longer listed.
		if in.process.instances[in.probe.ID] == in {
			report.Instances = append(report.Instances, status)
		}
	}
}

// Totals are the whole host's figures, since the engine began.
type Totals struct {
	probes.Tally
	Processes, Probes, ArmedInstances int
	Instances                         map[probes.State]int
}

// Totals returns the figures for metrics.
func (e *Engine) Totals() Totals {
	e.mu.Lock()
	defer e.mu.Unlock()
	totals := Totals{Tally: e.past, Processes: len(e.services[anyProcess]), Probes: len(e.probes), Instances: map[probes.State]int{}}
	var report wire.Report
	for _, t := range e.tallies {
		t.addInstances(&totals.Tally, &report)
	}
	for _, in := range report.Instances {
		if totals.Instances[in.State]++; in.Armed {
			totals.ArmedInstances++
		}
	}
	return totals
}

// KernelUsage counts the entries of the kernel's maps.
func (e *Engine) KernelUsage() bpf.Usage { return e.kernel.Usage() }

// Restore takes the tallies that an earlier engine may not have delivered. They
// are reported like those of probes that have gone; a repeat does no harm.
func (e *Engine) Restore(tallies []probes.Tally) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range tallies {
		e.tallies[t.Probe+"/"+t.ID] = &tally{past: t} // under a name that no probe has
	}
}
