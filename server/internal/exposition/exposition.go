// Package exposition shows metric probes to Prometheus.
package exposition

import (
	"cmp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/borescope/borescope/probes"
)

// Probe is one metric probe.
type Probe struct {
	ID, Service string
	Split       bool   // it has a By
	Missed      uint64 // hits that are in no series, though no condition turned them away
	probes.Aggregate
}

// Gatherer returns the probes' metrics.
func Gatherer(list []Probe) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(list))
	return registry
}

type collector []Probe

// Describe is silent, which makes the collector unchecked: users choose the names.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for i := range c {
		// Until a process has the probe its unit, and so its name, is not known.
		if p := &c[i]; p.ActiveSeconds > 0 {
			p.collect(out)
		}
	}
}

func (p *Probe) collect(out chan<- prometheus.Metric) {
	about := prometheus.Labels{"probe": p.ID, "service": p.Service, "metric": p.Name}
	counter := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("borescope_probe_"+name, help, nil, about), prometheus.CounterValue, value)
	}
	counter("armed_seconds_total", "Time for which a metric probe saw hits, summed over its processes.", p.ArmedSeconds)
	counter("active_seconds_total", "Time for which a metric probe was installed, summed over its processes.", p.ActiveSeconds)
	counter("missed_total", "Hits of a metric probe that were unevaluated or dropped, and are in no series.", float64(p.Missed))
	counter("cut_short_total", "Hits of a metric probe whose duration is a lower bound, since their return was not seen.",
		float64(p.CutShort))
	counter("calls_at_least_total", "A lower bound on how often a metric probe's place ran, armed or not.", float64(p.Calls.AtLeast))
	if most := p.Calls.AtMost; most != nil {
		counter("calls_at_most_total", "An upper bound on how often a metric probe's place ran; absent if there is none.", float64(*most))
	}

	// No suffix ends like another, so no two probes can give one name two types.
	suffix, what, l := "_value", "Values", values
	if p.Kind == "count" {
		suffix, what = "_total", "Hits"
	} else if p.Unit == "ns" {
		suffix, what, l = "_seconds", "Durations", durations
	}
	stem := "borescope_metric_" + strings.TrimSuffix(p.Name, suffix)
	items := p.Items
	if len(items) == 0 && !p.Split {
		items = []probes.Series{{}}
	}
	for _, s := range items {
		labels := prometheus.Labels{"probe": p.ID, "service": p.Service}
		if s.Other {
			labels["other"] = "true"
		} else if p.Split {
			labels["by"] = s.By
		}
		desc := prometheus.NewDesc(stem+suffix, what+" that a probe saw while armed; a sample if its _coverage is below 1.", nil, labels)
		if p.Kind == "count" {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(s.Count))
		} else {
			out <- prometheus.MustNewConstHistogram(desc, s.Count, s.Sum/l.unit, p.buckets(s, l))
		}
		desc = prometheus.NewDesc(stem+"_coverage", "The share of its time that the probe of this series was armed.", nil, labels)
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, p.Coverage)
	}
}

// A ladder is the bounds that a histogram always has. Prometheus can add
// series and take their rates only if they have the same bounds from the start.
type ladder struct{ low, high, unit float64 }

var (
	durations = ladder{1 << 10, 1 << 37, 1e9} // a microsecond to two minutes
	values    = ladder{0, 1 << 24, 1}
)

// buckets returns cumulative counts. The ladder grows as far as any series of the probe needs.
func (p *Probe) buckets(s probes.Series, l ladder) map[float64]uint64 {
	for _, other := range p.Items {
		if n := len(other.Buckets); n > 0 {
			l.high = max(l.high, other.Buckets[n-1].UpTo)
		}
	}
	cumulative, rest := map[float64]uint64{}, s.Buckets
	var hits uint64
	for bound := l.low; bound <= l.high; bound = cmp.Or(2*bound, 1) {
		for ; len(rest) > 0 && rest[0].UpTo <= bound; rest = rest[1:] {
			hits += rest[0].Count
		}
		cumulative[bound/l.unit] = hits
	}
	return cumulative
}
