package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

func (a *API) listSnapshots(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	q, err := c.search()
	if err != nil {
		return err
	}
	cursor, err := a.firstCursor(c, rec.ID)
	if err != nil {
		return err
	}
	a.Access.AuditRead(c.ctx, c.caller, rec.ID)
	if q != nil {
		return a.searchSnapshots(c, q, rec.ID, cursor)
	}
	page, err := storedPage(c, func(_ string, limit int) (store.Page, error) {
		return a.Store.Snapshots(c.ctx, rec.ID, cursor, limit)
	})
	if err != nil {
		return err
	}
	return replySnapshots(c, &page, "")
}

// firstCursor is where a page of snapshots starts: after the page before, or else at the snapshot that from names.
func (a *API) firstCursor(c *call, probe string) (string, error) {
	cursor, from := c.query("cursor"), strings.ToLower(c.query("from"))
	if cursor != "" || from == "" {
		return cursor, nil
	}
	cursor, ok := a.Store.CursorAt(from)
	if !ok || !strings.HasPrefix(from, probe+"-") {
		return "", problem.Invalid("from", "%.80q is not the ID of one of this probe's snapshots", from)
	}
	return cursor, nil
}

func (a *API) getSnapshot(c *call) error {
	id := strings.ToLower(c.param("id"))
	missing := problem.NotFound("there is no snapshot %.80q; it goes with its probe, or when retention removes it", id)
	probe, _, _ := strings.Cut(id, "-")
	if _, err := a.probe(c, probe); err != nil {
		return missing
	}
	view, err := c.view()
	if err != nil {
		return err
	}
	if err := c.prepare(c.memory.reading); err != nil {
		return err
	}
	snapshot, err := a.Store.Snapshot(c.ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return missing
	} else if err != nil {
		return err
	}
	a.Access.AuditRead(c.ctx, c.caller, probe)
	if view != nil {
		if snapshot, err = view(snapshot); err != nil {
			return err
		}
	}
	return c.replyRaw(http.StatusOK, snapshot)
}
