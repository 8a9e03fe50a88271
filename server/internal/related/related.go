// Package related finds the snapshots of one request, across probes. There is
// no index, which every snapshot would pay for: it reads a span of time.
package related

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/store"
)

// Past these a search is partial.
const (
	maxTime  = 5 * time.Second
	maxFound = 1000
	maxBytes = 32 << 20
)

// Request is known by its trace, or else by its goroutine.
type Request struct {
	TraceID   string `json:"trace_id"`
	Host      string `json:"host"`
	PID       int    `json:"pid"`
	Goroutine uint64 `json:"goroutine"`
}

// Query asks for a request's snapshots within a time of Around.
type Query struct {
	Request
	Around time.Time
	Within time.Duration
}

// Found is a snapshot.
type Found struct {
	ID    string
	Probe string
	Time  time.Time
	Size  int `json:"-"` // of its document, which is not kept
}

type search struct {
	Query
	needle []byte // is in every snapshot that matches, so that few are parsed

	mu      sync.Mutex
	found   []Found // the nearest first
	bytes   int
	partial bool
}

// Find searches probes, in the order given. If too many snapshots match, it keeps the nearest in time.
func Find(ctx context.Context, s store.Store, probes []string, q Query) (found []Found, partial bool, err error) {
	x := &search{Query: q, needle: []byte(`"trace_id":"` + q.TraceID)}
	if q.TraceID == "" {
		x.needle = strconv.AppendUint([]byte(`"goroutine":`), q.Goroutine, 10)
	}
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	var g errgroup.Group
	g.SetLimit(4)
	for _, probe := range probes {
		g.Go(func() error { return s.Scan(ctx, probe, q.Around.Add(-q.Within), q.Around.Add(q.Within), x.consider) })
	}
	if err = g.Wait(); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return x.found, true, nil
	}
	return x.found, x.partial, err
}

func (x *search) consider(document []byte) {
	var s struct {
		Found
		Request
	}
	if !bytes.Contains(document, x.needle) || json.Unmarshal(document, &s) != nil {
		return
	}
	if x.TraceID == "" {
		s.TraceID = ""
	} else {
		s.Request = Request{TraceID: s.TraceID}
	}
	if s.Request == x.Request {
		s.Size = len(document)
		x.keep(s.Found)
	}
}

func (x *search) keep(f Found) {
	x.mu.Lock()
	defer x.mu.Unlock()
	i, _ := slices.BinarySearchFunc(x.found, f, func(a, b Found) int {
		return cmp.Or(cmp.Compare(a.Time.Sub(x.Around).Abs(), b.Time.Sub(x.Around).Abs()), cmp.Compare(a.ID, b.ID))
	})
	x.found, x.bytes = slices.Insert(x.found, i, f), x.bytes+f.Size
	for last := len(x.found) - 1; last >= maxFound || x.bytes > maxBytes; last-- {
		x.bytes -= x.found[last].Size
		x.found, x.partial = slices.Delete(x.found, last, last+1), true
	}
}
