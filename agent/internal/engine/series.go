package engine

import (
	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/probes"
)

// decodeSeries returns what the kernel has aggregated, if this is a metric probe.
func (r *run) decodeSeries() (list []probes.Series) {
	if r.probe.Metric != nil {
		_ = builds.Guard(func() error { // hits that are in no series count as dropped when the run settles
			list = r.decoder.Series(r.kernel.Series())
			return nil
		})
	}
	return list
}

// readSeries is called at each tick, and not by observe, since the governor must not wait for it.
func (r *run) readSeries() {
	r.mu.Lock()
	closing := r.member == nil
	r.mu.Unlock()
	if closing {
		return
	}
	list := r.decodeSeries()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepSeries(list)
}

// keepSeries keeps the last good reading. The run is locked.
func (r *run) keepSeries(list []probes.Series) {
	if hits := series.Hits(list); hits > r.meter.delivered {
		r.series, r.meter.delivered = list, hits
	}
}

// settleSeries moves a closed run's series to its tally. The engine and the run are locked.
func (r *run) settleSeries() {
	r.keepSeries(r.decodeSeries())
	r.addSeries(&r.tally.past)
}

// addSeries adds those of the runs that are open. The engine is locked.
func (t *tally) addSeries(total *probes.Tally) {
	for in := range t.instances {
		if in.probe.Metric == nil {
			continue
		}
		for _, r := range in.runs {
			r.mu.Lock()
			r.addSeries(total)
			r.mu.Unlock()
		}
	}
}

// addSeries adds a run's series to its probe's total. The engine and the run are locked.
func (r *run) addSeries(total *probes.Tally) {
	total.Duration = total.Duration || r.plan.Duration
	if len(r.series) > 0 {
		r.tally.names = r.tally.names.Admit(r.series)
		total.Series = r.tally.names.Sum(total.Series, r.series)
	}
}
