package server

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/api"
)

// instrument gives the API its metrics. None names a service or a probe, so any viewer may read them.
func instrument(a *api.API, registry *prometheus.Registry) {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	ours := promauto.With(prometheus.WrapRegistererWithPrefix("borescope_server_", registry))
	gauge := func(name, help string, labels prometheus.Labels, read func() int) {
		ours.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}
	counter := func(name, help string, read func() uint64) {
		ours.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}

	gauge("agents", "Agents connected to this server.", nil, func() int { return len(a.Hub.Agents()) })
	gauge("processes", "Selected processes, across the fleet.", nil, func() int { return len(a.Fleet.Matching(probes.Target{})) })
	gauge("streams", "Open live streams.", nil, a.Streams)
	for _, state := range []probes.State{probes.Pending, probes.Active, probes.Paused, probes.Done, probes.Expired, probes.Failed} {
		gauge("probes", "Probes, across the fleet.", prometheus.Labels{"state": string(state)}, func() (n int) {
			for _, rec := range a.Registry.All() {
				if a.Registry.State(rec) == state {
					n++
				}
			}
			return n
		})
	}
	counter("snapshots_received_total", "Snapshots that agents delivered, repeats included.", a.Registry.Received.Load)
	counter("agent_statuses_total", "Status messages from agents.", a.Hub.Statuses.Load)
	counter("ingest_failures_total", "Attempts to store snapshots that failed, and were repeated.", a.Hub.Failures.Load)

	requests := ours.NewCounterVec(prometheus.CounterOpts{Name: "requests_total", Help: "API requests."}, []string{"route", "status"})
	seconds := ours.NewHistogramVec(
		prometheus.HistogramOpts{Name: "request_seconds", Help: "Time to answer an API request."}, []string{"route"})
	a.Observe = func(route string, status int, took time.Duration) {
		requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
		seconds.WithLabelValues(route).Observe(took.Seconds())
	}
	a.Metrics = registry
}
