package api

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

const (
	usualLimit = 100
	maxLimit   = 1000
)

func (c *call) limit(usual int) (int, error) {
	text := c.query("limit")
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxLimit {
		return 0, problem.Invalid("limit", "limit is %.40q; it must be from 1 to %d", text, maxLimit)
	}
	return n, nil
}

func replyPage[T any](c *call, items []T, next string) error {
	return c.reply(http.StatusOK, struct {
		Items []T    `json:"items"`
		Next  string `json:"next,omitempty"`
	}{append([]T{}, items...), next})
}

// cut sorts a list by key and returns the page that was asked for. The cursor
// is the last key, so items that come and go do not shift the rest.
func cut[T any](c *call, all []T, key func(T) string) (page []T, next string, err error) {
	limit, err := c.limit(usualLimit)
	if err != nil {
		return nil, "", err
	}
	after, err := base64.RawURLEncoding.DecodeString(c.query("cursor"))
	if err != nil || len(after) > 0 && after[0] != keyMark[0] {
		return nil, "", store.ErrCursor
	}
	type keyed struct {
		key  string
		item T
	}
	var rest []keyed
	for _, item := range all {
		if k := keyMark + key(item); k > string(after) {
			rest = append(rest, keyed{k, item})
		}
	}
	slices.SortFunc(rest, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	if len(rest) > limit {
		rest, next = rest[:limit], base64.RawURLEncoding.EncodeToString([]byte(rest[limit-1].key))
	}
	for _, k := range rest {
		page = append(page, k.item)
	}
	return page, next, nil
}

// keyMark starts every key, so that stray text is not taken for a cursor.
const keyMark = "\x01"

func replyList[T any](c *call, all []T, key func(T) string) error {
	page, next, err := cut(c, all, key)
	if err != nil {
		return err
	}
	return replyPage(c, page, next)
}

func placeKey(host string, pid int) string { return fmt.Sprintf("%s\x00%010d", host, pid) }

func newestKey(t time.Time, id string) string {
	return fmt.Sprintf("%019d%s", math.MaxInt64-t.UnixNano(), id)
}

// replyRanked pages a list whose order never changes, by offset.
func replyRanked[T any](c *call, usual int, get func(offset, limit int) (page []T, total int)) error {
	limit, err := c.limit(usual)
	if err != nil {
		return err
	}
	offset, err := strconv.ParseUint(cmp.Or(c.query("cursor"), "0"), 10, 30)
	if err != nil {
		return store.ErrCursor
	}
	page, total := get(int(offset), limit)
	next := ""
	if end := int(offset) + limit; end < total {
		next = strconv.Itoa(end)
	}
	return replyPage(c, page, next)
}

func replyFixed[T any](c *call, all []T) error {
	return replyRanked(c, maxLimit, func(offset, limit int) ([]T, int) {
		return all[min(offset, len(all)):min(offset+limit, len(all))], len(all)
	})
}

// replyStored sends the store's documents as they are.
func replyStored(c *call, get func(cursor string, limit int) (store.Page, error)) error {
	page, err := storedPage(c, get)
	if err != nil {
		return err
	}
	return replyDocuments(c, &page, "")
}

func storedPage(c *call, get func(cursor string, limit int) (store.Page, error)) (store.Page, error) {
	limit, err := c.limit(usualLimit)
	if err != nil {
		return store.Page{}, err
	}
	if err := c.prepare(c.memory.reading); err != nil {
		return store.Page{}, err
	}
	return get(c.query("cursor"), limit)
}

// replyDocuments sends a page as it is read from the store. more is further members of the answer, each after a comma.
func replyDocuments(c *call, page *store.Page, more string) error {
	if err := c.hold(page.Memory()); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/json")
	// The writer keeps its first error, which then ends the page.
	out := bufio.NewWriterSize(c.w, min(page.Memory()+512, 32<<10))
	_, _ = out.WriteString(`{"items":[`)
	separator := ""
	err := page.Each(c.ctx, func(document []byte) error {
		_, _ = out.WriteString(separator)
		separator = ","
		_, err := out.Write(document)
		return err
	})
	if err != nil {
		return err
	}
	end := "]"
	if page.Next != "" {
		end += `,"next":"` + page.Next + `"`
	}
	_, _ = out.WriteString(end + more + "}\n")
	return out.Flush()
}
