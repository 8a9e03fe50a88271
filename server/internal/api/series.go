package api

import (
	"bytes"
	"maps"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/borescope/borescope/server/internal/exposition"
	"github.com/borescope/borescope/server/internal/problem"
)

func (a *API) getSeries(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	if rec.Metric == nil {
		return problem.NotFound("probe %s has no metric; read its snapshots instead", rec.ID)
	}
	return c.reply(http.StatusOK, a.Registry.Aggregate(rec))
}

// lastScrape is how long an expired probe is still exposed, so that its final counts are seen.
const lastScrape = 10 * time.Minute

// metrics gives the server's own, and those of the metric probes that the caller may know of.
func (a *API) metrics(c *call) error {
	if err := c.prepare(c.memory.encoding); err != nil {
		return err
	}
	var list []exposition.Probe
	for _, rec := range a.Registry.All() {
		if rec.Metric != nil && c.caller.Covers(&rec.Target) && time.Since(rec.ExpiresAt) < lastScrape {
			counts := a.Registry.Status(rec).Counts
			list = append(list, exposition.Probe{
				ID: rec.ID, Service: rec.Target.Service, Split: rec.Metric.By != "",
				Missed: counts.Unevaluated + counts.Dropped, Aggregate: a.Registry.Aggregate(rec),
			})
		}
	}
	answer := &buffered{header: http.Header{}, status: http.StatusOK}
	gatherers := prometheus.Gatherers{a.Metrics, exposition.Gatherer(list)}
	promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{}).ServeHTTP(answer, c.r)
	if err := c.hold(answer.Len()); err != nil {
		return err
	}
	maps.Copy(c.w.Header(), answer.header)
	c.w.WriteHeader(answer.status)
	_, err := answer.WriteTo(c.w)
	return err
}

// buffered is an answer in memory, whose size can be charged before it is sent.
type buffered struct {
	bytes.Buffer
	header http.Header
	status int
}

func (b *buffered) Header() http.Header    { return b.header }
func (b *buffered) WriteHeader(status int) { b.status = status }
