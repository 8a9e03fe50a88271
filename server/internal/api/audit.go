package api

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/duration"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// eventFilter admits any event in what it leaves empty.
type eventFilter struct {
	probe, actor, action string
	since                time.Time
}

// clockSkew is how far apart replicas' clocks may be. The log is in order of arrival, and only nearly of time.
const clockSkew = 5 * time.Minute

func (f eventFilter) pick(text []byte) store.Choice {
	var e probes.Event
	if json.Unmarshal(text, &e) != nil {
		return store.Skip
	}
	kind, _, _ := strings.Cut(e.Action, ".")
	switch {
	case e.Time.Before(f.since.Add(-clockSkew)):
		return store.Stop
	case e.Time.Before(f.since),
		f.probe != "" && e.Object != f.probe,
		f.actor != "" && !strings.EqualFold(e.Actor, f.actor) && !strings.EqualFold(e.Token, f.actor),
		f.action != "" && e.Action != f.action && kind != f.action:
		return store.Skip
	}
	return store.Take
}

func (a *API) listAudit(c *call) error {
	since, err := parseSince(c.query("since"))
	if err != nil {
		return err
	}
	f := eventFilter{
		probe: strings.ToLower(c.query("probe")), actor: c.query("actor"), since: since,
		action: strings.TrimRight(strings.ToLower(c.query("action")), ".*"),
	}
	if rec := a.Registry.Get(f.probe); rec != nil && f.since.IsZero() {
		f.since = rec.CreatedAt.Add(-clockSkew) // no need to search further back
	}
	return replyStored(c, func(cursor string, limit int) (store.Page, error) {
		return a.Store.Events(c.ctx, cursor, limit, f.pick)
	})
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := duration.Parse(strings.TrimSuffix(strings.ToLower(text), " ago")); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	// A plus that was not escaped arrives as a space.
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.ReplaceAll(text, " ", "+"))); err == nil {
			return t, nil
		}
	}
	return time.Time{}, problem.Invalid("since",
		"since is %.40q; it must be a duration such as 2h, a date in UTC, or a time such as 2026-01-02T03:04:05Z", text)
}

// listHistory gives a probe's part of the audit log to anyone who can read the probe.
func (a *API) listHistory(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	limit, err := c.limit(usualLimit)
	if err != nil {
		return err
	}
	if err := c.prepare(c.memory.reading); err != nil {
		return err
	}
	f := eventFilter{probe: rec.ID, since: rec.CreatedAt.Add(-clockSkew)}
	page, err := a.Store.Events(c.ctx, c.query("cursor"), limit, f.pick)
	if err != nil {
		return err
	}
	return replyDocuments(c, page.Edited(func(text []byte) ([]byte, error) {
		var e probes.Event
		if err := json.Unmarshal(text, &e); err != nil {
			return nil, err
		}
		if !c.caller.May(probes.RoleAdmin) {
			e.Address = ""
		}
		return json.Marshal(e)
	}), "")
}
