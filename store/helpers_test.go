package store

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/testutil/natstest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// opened is a store with what its Watch has been told.
type opened struct {
	Store
	t     testing.TB
	close func()

	mu      sync.Mutex
	records map[string]Record
}

func watch(t testing.TB, s Store, err error) *opened {
	t.Helper()
	must(t, err)
	o := &opened{Store: s, t: t, records: map[string]Record{}, close: sync.OnceFunc(func() { must(t, s.Close()) })}
	t.Cleanup(o.close)
	must(t, s.Watch(t.Context(), func(r Record) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.records[r.Table+"."+r.Key] = r; r.Value == nil {
			delete(o.records, r.Table+"."+r.Key)
		}
	}))
	return o
}

func openFile(t testing.TB, path string) *opened {
	t.Helper()
	s, err := Open(path)
	return watch(t, s, err)
}

func openURL(t testing.TB, url string) *opened {
	t.Helper()
	s, err := OpenNATS(t.Context(), NATS{URL: url})
	return watch(t, s, err)
}

// onBoth runs a test on each back end. open opens the same store each time.
func onBoth(t *testing.T, test func(t *testing.T, open func() *opened)) {
	t.Helper()
	t.Run("bbolt", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "db")
		test(t, func() *opened { return openFile(t, path) })
	})
	t.Run("nats", func(t *testing.T) {
		url := natstest.Start(t, 1).URL()
		test(t, func() *opened { return openURL(t, url) })
	})
}

func (o *opened) record(name string) Record {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.records[name]
}

func (o *opened) count(probe string) (c Count) {
	o.t.Helper()
	must(o.t, o.Sync(o.t.Context()))
	if r := o.record(Counts + "." + probe); r.Value != nil {
		must(o.t, json.Unmarshal(r.Value, &c))
	}
	return c
}

type document struct {
	ID, Probe, Host, Pad string
	N                    int
}

func documents(t testing.TB, page Page) (list [][]byte) {
	t.Helper()
	must(t, page.Each(t.Context(), func(document []byte) error { list = append(list, document); return nil }))
	return list
}

func (o *opened) failed(err error) { o.t.Errorf("following failed: %v", err) }

func (o *opened) all(probe string, limit int) (list []document) {
	o.t.Helper()
	for cursor := ""; ; {
		page, err := o.Snapshots(o.t.Context(), probe, cursor, limit)
		must(o.t, err)
		items := documents(o.t, page)
		if len(items) > limit || len(items) == 0 && cursor != "" {
			o.t.Fatalf("a page has %d items, with a limit of %d", len(items), limit)
		}
		for _, item := range items {
			var d document
			must(o.t, json.Unmarshal(item, &d))
			list = append(list, d)
		}
		if cursor = page.Next; cursor == "" {
			return list
		}
	}
}

func (o *opened) add(batches ...Batch) {
	o.t.Helper()
	must(o.t, o.Append(o.t.Context(), batches))
}

func quota(probe string, most int) *Quota { return &Quota{Probe: probe, Snapshots: most} }

// batch holds the snapshots numbered from first, n of them.
func batch(source string, seq uint64, q *Quota, first, n int) Batch {
	b := Batch{Source: source, Seq: seq, Host: "host of " + source}
	for i := first; i < first+n; i++ {
		b.Snapshots = append(b.Snapshots, Incoming{Quota: q, Time: time.Now(), JSON: fmt.Appendf(nil, `{"n":%d}`, i)})
	}
	return b
}

func padded(b Batch, pad string) Batch {
	for i, in := range b.Snapshots {
		b.Snapshots[i].JSON = fmt.Appendf(nil, `{"pad":%q,%s`, pad, in.JSON[1:])
	}
	return b
}

// wantDescending checks that a list is the snapshots from high down to low.
func wantDescending(t *testing.T, list []document, high, low int) {
	t.Helper()
	if len(list) != high-low+1 {
		t.Fatalf("got %d snapshots, want %d", len(list), high-low+1)
	}
	for i, d := range list {
		if d.N != high-i {
			t.Fatalf("snapshot %d of the list is number %d, want %d", i, d.N, high-i)
		}
	}
}
