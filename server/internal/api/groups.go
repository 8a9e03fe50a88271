package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/borescope/borescope/internal/grouping"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

// maxGrouping is the time after which the groups are those of the snapshots that have been read.
const maxGrouping = 5 * time.Second

func (a *API) listGroups(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	if rec.On == "" || rec.Metric != nil {
		return problem.NotFound(`probe %s takes no snapshots with on "error" or "panic", so it has no groups`, rec.ID)
	}
	if !a.searches.take(c.caller.ID, maxSearchesEach, maxSearches) {
		return problem.TooMany("there may be %d searches at once for a token and %d in all", maxSearchesEach, maxSearches)
	}
	defer a.searches.release(c.caller.ID)

	var groups grouping.Groups
	var mu sync.Mutex
	ctx, cancel := context.WithTimeout(c.ctx, maxGrouping)
	defer cancel()
	err = a.Store.Scan(ctx, rec.ID, rec.CreatedAt.Add(-time.Minute), time.Now().Add(time.Minute), func(document []byte) {
		if s, ok := headOf(document); ok {
			mu.Lock()
			defer mu.Unlock()
			groups.Add(s)
		}
	})
	if err != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return err
	}
	a.Access.AuditRead(c.ctx, c.caller, rec.ID)
	return c.reply(http.StatusOK, struct {
		Items   []probes.Group `json:"items"`
		Partial bool           `json:"partial,omitempty"`
	}{groups.List(newestFirst(a.processes(c, rec.Target))), groups.Partial || err != nil})
}

// headOf decodes a snapshot up to its stack, which leaves out nearly all of its bytes, and its ID, which the store puts last.
func headOf(document []byte) (*probes.Snapshot, bool) {
	d := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	head := document
	for _, err := d.ReadToken(); err == nil && d.PeekKind() == '"'; err = d.SkipValue() {
		end := d.InputOffset()
		if name, err := d.ReadToken(); err == nil && name.String() == "stack" {
			if id := bytes.LastIndex(document, []byte(`,"id":"`)); id > int(end) {
				head = slices.Concat(document[:end], document[id:])
			}
			break
		}
	}
	var s probes.Snapshot
	return &s, json.Unmarshal(head, &s) == nil
}

// newestFirst lists the builds of some processes by when each was first started: in a deploy, the canary leads.
func newestFirst(processes []probes.Process) (builds []string) {
	slices.SortFunc(processes, func(a, b probes.Process) int { return a.StartedAt.Compare(b.StartedAt) })
	for _, p := range processes {
		if p.Unavailable == nil && !slices.Contains(builds, p.Build) {
			builds = append(builds, p.Build)
		}
	}
	slices.Reverse(builds)
	return builds
}
