package server_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/store"
)

func (r *rig) socket(token, query string) (*websocket.Conn, int) {
	ws, resp, err := websocket.DefaultDialer.Dial("ws"+r.url[4:]+"/api/v1/stream"+query, http.Header{"Authorization": {"Bearer " + token}})
	if resp == nil {
		r.t.Fatal(err)
	}
	_ = resp.Body.Close()
	if ws != nil {
		r.t.Cleanup(func() { _ = ws.Close() })
	}
	return ws, resp.StatusCode
}

func TestAStalledReaderLosesFramesIsToldAndSlowsNoOne(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	p := r.create(nil)
	stalled, _ := r.socket(adminToken, "?probe="+p.ID)
	const sent = 100
	for range sent {
		a.Spool(item(p.ID, `{"message":"`+strings.Repeat("x", 400_000)+`"}`))
	}
	a.drain()
	got, lost := 0, 0
	for got+lost < sent {
		var f struct {
			Type string
			Lost int
		}
		must(t, stalled.ReadJSON(&f))
		if lost += f.Lost; f.Type == "snapshot" {
			got++
		}
	}
	if lost == 0 || got == 0 {
		t.Errorf("%d snapshots came and %d were lost", got, lost)
	}
}

func TestAStalledAgentHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	b := r.agent("b", shop(1))
	r.dial("a") // and never reads
	watch := slices.Repeat([]string{`"` + strings.Repeat("x", 1000) + `" == s`}, 32)
	var last probes.Probe
	for range 250 { // more than the socket's buffers hold
		var err error
		last, err = r.CreateProbe(t.Context(), spec(obj{"watch": watch}), false)
		must(t, err)
	}
	b.awaitProbe(last.ID, nil)
}

func TestAFloodIsRefusedAndOthersAreNot(t *testing.T) {
	r := newRig(t, func(r *rig) { r.config.RequestRate = 2 })
	flooder := r.token(probes.NewToken{Role: "viewer"}).Secret
	for token, burst := range map[string]int{flooder: 4, "a guess": 200} {
		answered := 0
		eventually(t, "the flood is refused", func() bool {
			for range 100 {
				if r.as(token, "GET /probes", nil).status == 429 {
					return true
				}
				answered++
			}
			return false
		})
		if answered < burst {
			t.Errorf("only %d requests were answered", answered)
		}
	}
	want[obj](r, 200, "GET /probes", nil)
}

func TestStreamsAndConnectionsAreCapped(t *testing.T) {
	r := newRig(t)
	var last *websocket.Conn
	for range 128 {
		if last, _ = r.socket(adminToken, "?snapshots=false"); last == nil {
			t.Fatal("a stream within the limit was refused")
		}
	}
	if _, status := r.socket(adminToken, ""); status != 429 {
		t.Errorf("one stream too many: %d", status)
	}
	must(t, last.Close())
	eventually(t, "a closed stream makes room", func() bool { _, status := r.socket(adminToken, ""); return status == 101 })

	from := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	var conn net.Conn
	for range 2049 {
		opened, err := from.DialContext(t.Context(), "tcp", r.url[len("http://"):])
		must(t, err)
		defer func() { _ = opened.Close() }()
		conn = opened
	}
	must(t, conn.SetReadDeadline(time.Now().Add(5*time.Second))) // sooner than the deadline for a header
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("one connection too many: %v", err)
	}
	want[obj](r, 200, "GET /probes", nil)
}

func TestADebugFileThatSaysItIsTooLargeIsRefusedAtOnce(t *testing.T) {
	r := newRig(t)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.url[len("http://"):])
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "PUT /api/v1/builds/"+oldBuild+"/debug HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer "+adminToken+"\r\nContent-Length: 4294967297\r\n\r\n")
	must(t, err)
	status := make([]byte, 12)
	if _, err := io.ReadFull(conn, status); err != nil || string(status) != "HTTP/1.1 413" {
		t.Errorf("got %q, %v", status, err)
	}
}

func TestWithAFullDiskSnapshotsWaitAndCallersAreTold(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skipf("mounting a small disk needs root: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
	r := newRig(t, func(r *rig) { r.config.Data = dir })
	a := r.agent("a", shop(1))
	p, lost, eager := r.create(nil), r.create(nil), r.dial("eager")
	must(t, until(eager, func(m wire.Message) bool { return m.Desired != nil }))
	for range 2 * wire.Window {
		a.Spool(item(p.ID, `{"message":"`+strings.Repeat("x", 200_000)+`"}`))
	}
	if got := r.as(adminToken, "PUT /builds/"+newBuild+"/debug", "\x7fELF"+strings.Repeat("x", 1<<20-5)); got.status != 507 || got.Code != "store_full" {
		t.Errorf("got %d %s", got.status, got.body)
	}
	eventually(t, "the metrics show it", func() bool {
		return !strings.Contains(string(r.as(adminToken, "GET /metrics", nil).body), "borescope_server_ingest_failures_total 0\n")
	})
	for seq := range uint64(wire.Window + 1) {
		must(t, eager.Send(wire.Message{Batch: &wire.Batch{Spool: "s", Seq: seq + 1, Data: item(lost.ID, `{"message":"`+strings.Repeat("x", 1<<20)+`"}`)}}))
	}
	if err := until(eager, nil); !strings.Contains(err.Error(), "more than 16 batches") {
		t.Errorf("an agent that did not wait was told %v", err)
	}
	must(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT, "size=96m"))
	a.drain()
	if got, err := r.Snapshots(t.Context(), p.ID, 0); err != nil || len(got) != 2*wire.Window {
		t.Errorf("%d snapshots: %v", len(got), err)
	}
}

func TestProbesAreCapped(t *testing.T) {
	r := newRig(t)
	waiting := spec(obj{"allow": []string{"no_target"}, "paused": true})
	var wg sync.WaitGroup
	for worker := range 1000 { // straight into the store, where writes share commits
		wg.Go(func() {
			for i := worker; i < 19_999; i += 1000 {
				id := fmt.Sprint("p", i)
				if err := r.config.Store.Put(t.Context(), store.Record{Table: "probes", Key: id, Value: []byte(`{"id":"` + id + `"}`)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	last := want[probes.Probe](r, 201, "POST /probes", waiting)
	want[obj](r, 429, "POST /probes", waiting)
	want[obj](r, 204, "DELETE /probes/"+last.ID, nil)
	want[obj](r, 201, "POST /probes", waiting)
}

func TestAPeerThatSaysNothingIsDropped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	half, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.url[len("http://"):])
	must(t, err)
	defer func() { _ = half.Close() }()
	_, err = io.WriteString(half, "GET /healthz HTTP/1.1\r\n")
	must(t, errors.Join(err, half.SetReadDeadline(time.Now().Add(time.Minute))))
	silent, err := r.endpoint().Dial(t.Context(), wire.Hello{Name: "a", Key: "k"})
	must(t, err)
	if err := until(silent, nil); !strings.Contains(err.Error(), "within 10s") {
		t.Errorf("an agent with no status was told %v", err)
	}
	if _, err := io.ReadAll(half); err != nil {
		t.Errorf("half a request was not closed: %v", err)
	}
}
