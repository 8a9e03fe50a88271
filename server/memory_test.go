package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/store"
)

func liveMiB() int {
	runtime.GC()
	runtime.GC() // the second empties pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc >> 20)
}

// stall sends a GET, and reads no more of the answer than its head.
func (r *rig) stall(token, path string) (*http.Response, net.Conn) {
	r.t.Helper()
	conn, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", r.url[len("http://"):])
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "GET /api/v1%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n\r\n", path, token)
	must(r.t, err)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(r.t, err)
	return resp, conn
}

func (a *agent) large(probe string, n, size int) {
	for range n {
		a.Spool(item(probe, `{"trace_id":"`+strings.Repeat("a", 32)+`","message":"`+strings.Repeat("x", size)+`"}`))
	}
	a.drain()
}

func TestSlowReadersOfAPageHoldLittleAndAreAllServed(t *testing.T) {
	r := newRig(t)
	p := r.create(obj{"allow": []string{"no_target"}})
	r.agent("a", shop(1)).large(p.ID, 40, 300_000)
	before := liveMiB()
	var last *http.Response
	for i := range 72 {
		path := "/probes/" + p.ID + "/snapshots"
		if i < 8 {
			path = "/snapshots?trace_id=" + strings.Repeat("a", 32)
		}
		if last, _ = r.stall(adminToken, path); last.StatusCode != http.StatusOK { //nolint:bodyclose // its connection is closed
			t.Fatalf("reader %d got %s", i, last.Status)
		}
	}
	if grown := liveMiB() - before; grown > 64 {
		t.Errorf("72 readers of 12 MB hold %d MiB", grown)
	}
	if n, err := io.Copy(io.Discard, last.Body); err != nil || n < 40*300_000 {
		t.Errorf("a slow reader got %d bytes: %v", n, err)
	}
}

func TestUnreadAnswersAreCappedForTheirTokenAlone(t *testing.T) {
	r := newRig(t)
	p := r.create(obj{"allow": []string{"no_target"}})
	r.agent("a", shop(1)).large(p.ID, 2, 8_000_000)
	path, slow := "/probes/"+p.ID+"/snapshots", r.token(probes.NewToken{Role: "viewer"}).Secret
	status := func(token, path string) (int, net.Conn) {
		resp, conn := r.stall(token, path) //nolint:bodyclose // its connection is closed
		return resp.StatusCode, conn
	}
	var served []net.Conn
	for range 20 {
		if got, conn := status(slow, path); got == 200 {
			served = append(served, conn)
		} else if got != 429 {
			t.Fatalf("got %d", got)
		}
	}
	if len(served) != 16 {
		t.Fatalf("%d readers hold 8 MB each, where 16 fit", len(served))
	}
	small, _ := status(slow, "/probes")
	if other, _ := status(adminToken, path); small != 200 || other != 200 {
		t.Errorf("a small request got %d, and another token %d", small, other)
	}
	must(t, served[0].Close())
	eventually(t, "a reader that left has made room", func() bool { got, _ := status(slow, path); return got == 200 })
}

func TestStalledStreamsShareOneBudget(t *testing.T) {
	r := newRig(t)
	a, slow := r.agent("a", shop(1)), r.token(probes.NewToken{Role: "viewer"}).Secret
	before := liveMiB()
	for range 16 { // each of its own probe, so that they share no frame
		p := r.create(nil)
		r.socket(slow, "?probe="+p.ID)
		a.large(p.ID, 2, 7_000_000)
	}
	if grown := liveMiB() - before; grown > 96 {
		t.Errorf("16 stalled streams hold %d MiB", grown)
	}
	p := r.create(nil)
	frames := r.stream(adminToken, p.ID)
	a.large(p.ID, 1, 7_000_000)
	next(t, frames, isSnapshot)
}

// stuckStore takes no snapshot until it is opened.
type stuckStore struct {
	store.Store
	open chan struct{}
}

func (s stuckStore) Append(ctx context.Context, batches []store.Batch) error {
	select {
	case <-s.open:
		return s.Store.Append(ctx, batches)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestWhileTheStoreIsStuckBatchesStayWithTheirAgents(t *testing.T) {
	open := make(chan struct{})
	r := newRig(t, func(r *rig) { r.wrap = func(s store.Store) store.Store { return stuckStore{s, open} } })
	p := r.create(obj{"allow": []string{"no_target"}, "limits": obj{"snapshots": 1}})
	batch := item(p.ID, `{"message":"`+strings.Repeat("x", 1<<20-100)+`"}`)
	var agents []*agent
	for i := range 10 {
		agents = append(agents, r.agent(fmt.Sprint("a", i)))
	}
	for _, a := range agents {
		for range wire.Window {
			a.Spool(batch)
		}
	}
	received := func() (n int) {
		_, rest, _ := strings.Cut(string(r.as(adminToken, "GET /metrics", nil).body), "\nborescope_server_snapshots_received_total ")
		_, _ = fmt.Sscan(rest, &n)
		return n
	}
	eventually(t, "the server has read what fits", func() bool { return received() >= 64 })
	time.Sleep(300 * time.Millisecond) // for it to read more, were it to
	if n := received(); n != 64 {
		t.Errorf("the server holds %d batches of 1 MiB", n)
	}
	close(open)
	r.await(p.ID, "all have come", func(p probes.Probe) bool { return p.Counts.Stored+p.Counts.Dropped == 10*wire.Window })
}
