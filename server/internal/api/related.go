package api

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/duration"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/server/internal/related"
	"github.com/borescope/borescope/store"
)

const (
	maxSearches     = 16
	maxSearchesEach = 8 // for one token

	// How far a search goes from around, unless it says. A goroutine may serve one request after another.
	traceWindow     = 10 * time.Minute
	goroutineWindow = 5 * time.Second
	anyTime         = 100 * 365 * 24 * time.Hour
)

func (a *API) listRelated(c *call) error {
	q, err := c.relatedQuery()
	if err != nil {
		return err
	}
	if !a.searches.take(c.caller.ID, maxSearchesEach, maxSearches) {
		return problem.TooMany("there may be %d searches at once for a token and %d in all", maxSearchesEach, maxSearches)
	}
	defer a.searches.release(c.caller.ID)
	found, partial, err := related.Find(c.ctx, a.Store, a.candidates(c, q), q)
	if err != nil {
		return err
	}
	page, next, err := cut(c, found, func(f related.Found) string { return fmt.Sprintf("%019d%s", f.Time.UnixNano(), f.ID) })
	if err != nil {
		return err
	}
	documents := store.Page{Next: next}
	for _, f := range page {
		documents.AddSnapshot(a.Store, f.ID, f.Size)
		a.Access.AuditRead(c.ctx, c.caller, f.Probe)
	}
	if partial {
		return replySnapshots(c, &documents, `,"partial":true`)
	}
	return replySnapshots(c, &documents, "")
}

// candidates lists the probes that may hold what is sought, newest first.
func (a *API) candidates(c *call, q related.Query) (ids []string) {
	var all []*registry.Record
	from, to := q.Around.Add(-q.Within-time.Minute), q.Around.Add(q.Within) // a probe takes a moment to stop
	for _, rec := range a.Registry.All() {
		if rec.Metric == nil && c.caller.Covers(&rec.Target) && !rec.CreatedAt.After(to) && rec.ExpiresAt.After(from) {
			all = append(all, rec)
		}
	}
	slices.SortFunc(all, func(x, y *registry.Record) int { return y.CreatedAt.Compare(x.CreatedAt) })
	for _, rec := range all {
		ids = append(ids, rec.ID)
	}
	return ids
}

var traceID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func (c *call) relatedQuery() (q related.Query, err error) {
	if q.Request, err = c.request(); err != nil {
		return q, err
	}
	if q.Within = traceWindow; q.TraceID == "" {
		q.Within = goroutineWindow
	}
	// A plus that was not escaped arrives as a space.
	around, within := strings.ToUpper(strings.ReplaceAll(c.query("around"), " ", "+")), c.query("within")
	if around == "" && q.TraceID != "" {
		q.Around, q.Within = time.Now(), anyTime
	} else if q.Around, err = time.Parse(time.RFC3339, around); err != nil || q.Around.Year() < 2000 || q.Around.Year() > 2150 {
		return q, problem.Invalid("around", "around is %.40q; it must be a time such as 2026-01-02T03:04:05Z", c.query("around"))
	}
	if within != "" {
		if q.Within, err = duration.Parse(within); err != nil || q.Within <= 0 {
			return q, problem.Invalid("within", "within is %.40q; it must be a duration such as 5s", within)
		}
	}
	q.Within = min(q.Within, anyTime)
	return q, nil
}

func (c *call) request() (r related.Request, err error) {
	r.TraceID, r.Host = strings.ToLower(c.query("trace_id")), c.query("host")
	pid, goroutine := c.query("pid"), c.query("goroutine")
	switch {
	case (r.TraceID == "") == (r.Host+pid+goroutine == ""):
		return r, problem.Invalid("trace_id", "name a request by trace_id, or else by host, pid, goroutine and around; "+
			"one probe's snapshots are at /probes/{id}/snapshots")
	case r.TraceID != "" && !traceID.MatchString(r.TraceID):
		return r, problem.Invalid("trace_id", "trace_id is %.60q; it must be 32 hex digits", r.TraceID)
	case r.TraceID != "":
		return r, nil
	case r.Host == "":
		return r, problem.Invalid("host", "a goroutine needs its host")
	}
	if r.PID, err = strconv.Atoi(pid); err != nil || r.PID < 1 {
		return r, problem.Invalid("pid", "pid is %.40q; it must be a number from 1", pid)
	}
	if r.Goroutine, err = strconv.ParseUint(goroutine, 10, 64); err != nil || r.Goroutine == 0 {
		return r, problem.Invalid("goroutine", "goroutine is %.40q; it must be a number from 1", goroutine)
	}
	return r, nil
}
