package agent

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/borescope/borescope/probes"
)

// Metrics serves the agent's figures to Prometheus. They hold no captured
// value and no probe's name.
func (a *Agent) Metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		prometheus.CollectorFunc(a.collect),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (a *Agent) collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	one := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("borescope_agent_"+name, help, nil, nil), kind, value)
	}
	by := func(kind prometheus.ValueType, name, help, label string, values map[string]float64) {
		desc := prometheus.NewDesc("borescope_agent_"+name, help, []string{label}, nil)
		for key, value := range values {
			out <- prometheus.MustNewConstMetric(desc, kind, value, key)
		}
	}
	var connected float64
	if a.connected.Load() {
		connected = 1
	}
	t, maps, traps := a.engine.Totals(), a.engine.KernelUsage(), a.engine.Traps()
	spooled, _ := a.spool.State()
	backlog, spent := a.engine.Backlog()

	one(gauge, "connected", "1 while there is a connection to a server.", connected)
	one(gauge, "processes", "Selected processes that can be probed.", float64(t.Processes))
	one(gauge, "probes", "Probes that the server wants here.", float64(t.Probes))
	by(gauge, "instances", "Probes in processes.", "state", map[string]float64{
		"pending": float64(t.Instances[probes.Pending]),
		"active":  float64(t.Instances[probes.Active]), "failed": float64(t.Instances[probes.Failed]),
	})
	one(gauge, "instances_armed", "Active instances that the governor has not disarmed.", float64(t.ArmedInstances))
	one(counter, "hits_total", "Hits of all probes.", float64(t.Counts.Hits))
	by(counter, "misses_total", "Hits that gave no snapshot.", "reason", map[string]float64{
		"filtered": float64(t.Counts.Filtered), "unevaluated": float64(t.Counts.Unevaluated),
		"rate_limited": float64(t.Counts.RateLimited), "dropped": float64(t.Counts.Dropped),
	})
	one(counter, "target_cpu_seconds_total", "Of the targets' time, spent in traps and captures.", t.CPU.Seconds())
	by(gauge, "trap_seconds", "What one trap costs on this host.", "kind", map[string]float64{
		"emulated": traps.Emulated.Seconds(), "stepped": traps.Stepped.Seconds(),
	})
	one(gauge, "spool_bytes", "Of snapshots that the server has not acknowledged.", float64(spooled))
	one(gauge, "backlog_bytes", "Of records that await decoding, or the ends of their calls.", float64(backlog))
	one(counter, "snapshot_cpu_seconds_total", "Of the agent's time, charged to probes.", spent.Seconds())
	one(counter, "lapses_total", "Instances that lost their traps because the agent was stopped or hung.", float64(a.engine.Lapses()))
	by(gauge, "bpf_map_entries", "Entries of the kernel's maps.", "map", map[string]float64{
		"instances": float64(maps.Instances), "code": float64(maps.CodePages), "calls": float64(maps.Calls), "chunks": float64(maps.Chunks),
	})
}
