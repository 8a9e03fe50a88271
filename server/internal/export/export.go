// Package export sends stored snapshots to an OpenTelemetry collector, over
// OTLP/HTTP: each as a log record, and each finished call also as a span.
package export

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/borescope/borescope/server/internal/mirror"
)

const (
	maxQueuedBytes = 64 << 20 // of snapshots, for each signal
	batchBytes     = 1 << 20
	batchItems     = 512

	linger    = 200 * time.Millisecond // for a batch to fill
	drainTime = 3 * time.Second        // for the queues, once the server stops
)

// What became of a snapshot.
const (
	sent      = "sent"
	rejected  = "rejected"   // by the collector, for good
	gaveUp    = "gave_up"    // it could not be delivered in time
	queueFull = "queue_full" // it was never tried
	malformed = "malformed"
)

// A signal is one of OTLP's kinds of data.
type signal struct {
	name   string
	wants  func(document []byte) bool
	encode func([]snapshot) ([]byte, error)
}

var signals = []signal{
	{"logs", func([]byte) bool { return true }, encodeLogs},
	{"traces", isFinishedCall, encodeSpans},
}

// Exporter is safe for concurrent use.
type Exporter struct{ pipes []*pipe }

// A pipe carries one signal, so that a collector that refuses one still gets the other.
type pipe struct {
	signal
	to      *collector
	queue   *queue
	log     *slog.Logger
	warned  map[string]time.Time // by message
	results *prometheus.CounterVec
	retries prometheus.Counter
	full    prometheus.Counter
}

// New returns an Exporter, which does nothing if the settings name no endpoint.
func New(settings Settings, log *slog.Logger, metrics prometheus.Registerer) (*Exporter, error) {
	e := &Exporter{}
	for _, s := range signals {
		to, err := settings.collector(s.name)
		if err != nil {
			return nil, err
		}
		if to != nil {
			p := &pipe{
				signal: s, to: to, queue: newQueue(maxQueuedBytes), warned: map[string]time.Time{},
				log: log.With("signal", s.name, "collector", to.shown),
			}
			p.instrument(metrics)
			e.pipes = append(e.pipes, p)
		}
	}
	return e, nil
}

func (p *pipe) instrument(metrics prometheus.Registerer) {
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "borescope_server_export_" + name, Help: help, ConstLabels: prometheus.Labels{"signal": p.name}}
	}
	p.results = prometheus.NewCounterVec(
		prometheus.CounterOpts(opts("snapshots_total", "Snapshots for export, by what became of them.")), []string{"result"})
	for _, result := range []string{sent, rejected, gaveUp, malformed} {
		p.count(result, 0)
	}
	p.full = p.results.WithLabelValues(queueFull)
	p.retries = prometheus.NewCounter(
		prometheus.CounterOpts(opts("retries_total", "Requests to the collector that failed, and were due to be repeated.")))
	queued := prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("queued_bytes", "Snapshots that await export.")), func() float64 {
		return float64(p.queue.size())
	})
	metrics.MustRegister(p.results, p.retries, queued)
}

func (p *pipe) count(result string, n int) { p.results.WithLabelValues(result).Add(float64(n)) }

// Offer queues a snapshot, which must not change afterwards. It never waits.
func (e *Exporter) Offer(document []byte) {
	for _, p := range e.pipes {
		if p.wants(document) && !p.queue.push(document) {
			p.full.Inc()
		}
	}
}

// Run exports until ctx ends, and then gives what is queued a last moment.
func (e *Exporter) Run(ctx context.Context) {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, cancel) })()
	var wg sync.WaitGroup
	for _, p := range e.pipes {
		wg.Go(func() { p.run(ctx, sending) })
	}
	wg.Wait()
}

func (p *pipe) run(waiting, sending context.Context) {
	p.log.Info("exporting snapshots")
	defer p.to.client.CloseIdleConnections()
	lost := 0
	for p.queue.await(waiting) {
		if p.queue.size() < batchBytes {
			mirror.Sleep(waiting, linger)
		}
		documents, dropped := p.queue.take(batchItems, batchBytes)
		if dropped > 0 {
			p.warn("the export queue was full, and snapshots were not exported", "snapshots", dropped)
		}
		if sending.Err() != nil || !p.export(sending, documents) && sending.Err() != nil {
			lost += len(documents)
		}
	}
	if lost > 0 {
		p.log.Warn("the server stopped before these were exported", "snapshots", lost)
	}
}

// export reports whether the collector gave a final answer.
func (p *pipe) export(ctx context.Context, documents [][]byte) bool {
	batch := parse(documents)
	body, err := p.encode(batch)
	if err != nil {
		batch = nil
	}
	if p.count(malformed, len(documents)-len(batch)); len(batch) == 0 {
		return true
	}
	a := p.to.deliver(ctx, body, func(cause string) {
		p.retries.Inc()
		p.warn("the collector did not take snapshots; trying again", "cause", cause)
	})
	if a.retry {
		p.count(gaveUp, len(batch))
		p.log.Warn("gave up exporting snapshots", "snapshots", len(batch), "cause", a.cause)
		return false
	}
	refused := int(min(a.rejected, uint64(len(batch))))
	p.count(sent, len(batch)-refused)
	p.count(rejected, refused)
	if refused > 0 || a.cause != "" {
		p.warn("the collector objected to snapshots", "rejected", refused, "cause", a.cause)
	}
	return true
}

// warn logs each message at most once a minute.
func (p *pipe) warn(message string, args ...any) {
	if time.Since(p.warned[message]) > time.Minute {
		p.warned[message] = time.Now()
		p.log.Warn(message, args...)
	}
}
