package api

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/borescope/borescope/internal/search"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// There is no index, which every snapshot would pay for. A request reads for searchTime or until it has found
// searchBytes, and then answers with what it has and a cursor.
const (
	searchTime  = time.Second
	searchBytes = 32 << 20
)

func (c *call) search() (*search.Query, error) {
	return search.Parse(c.query("q"), c.r.URL.Query()["filter"])
}

// match tests a stored snapshot. Its last members override any of the same name.
func match(q *search.Query, document []byte) (id string, verdict search.Verdict) {
	var s probes.Snapshot
	if json.Unmarshal(document, &s, jsontext.AllowDuplicateNames(true)) != nil {
		return "", search.Undecided
	}
	return s.ID, q.Match(&s)
}

func (a *API) searchSnapshots(c *call, q *search.Query, probe, cursor string) error {
	limit, err := c.limit(usualLimit)
	if err != nil {
		return err
	}
	if !a.searches.take(c.caller.ID, maxSearchesEach, maxSearches) {
		return problem.TooMany("there may be %d searches at once for a token and %d in all", maxSearchesEach, maxSearches)
	}
	defer a.searches.release(c.caller.ID)

	result := store.Page{Next: cursor}
	var found, size, searched, undecided int
	consider := func(document []byte) error {
		searched++
		switch id, verdict := match(q, document); verdict {
		case search.Yes:
			found, size = found+1, size+len(document)
			result.AddSnapshot(a.Store, id, len(document))
		case search.Undecided:
			undecided++
		case search.No:
		}
		return c.ctx.Err()
	}
	// A cursor can stand only between the store's pages, so none is longer than the room that is left.
	// They would become short as it ran out, so half a page of matches is enough.
	for began := time.Now(); ; {
		page, err := a.Store.Snapshots(c.ctx, probe, result.Next, limit-found)
		if err == nil {
			err = page.Each(c.ctx, consider)
		}
		if err != nil {
			return err
		}
		if result.Next = page.Next; page.Next == "" || 2*found >= limit || size >= searchBytes || time.Since(began) > searchTime {
			return replySnapshots(c, &result, fmt.Sprintf(`,"searched":%d,"undecided":%d`, searched, undecided))
		}
	}
}
