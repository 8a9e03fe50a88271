package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/klauspost/compress/zstd"

	"github.com/borescope/borescope/probes"
)

func TestChangesAddUpToTheReport(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var differ Differ
	known := map[int]probes.Process{}
	for range 500 {
		var r Report
		want := map[int]probes.Process{}
		for pid := range 4 {
			if n := random.IntN(3); n > 0 {
				want[pid] = probes.Process{PID: pid, DebugInfo: n == 2}
				r.Processes = append(r.Processes, want[pid])
			}
		}
		if s := differ.Next(r); s != nil {
			for _, pid := range s.Exited {
				delete(known, pid)
			}
			for _, p := range s.Processes {
				if old, ok := known[p.PID]; ok && reflect.DeepEqual(old, p) {
					t.Fatalf("%+v was sent again", p)
				}
				known[p.PID] = p
			}
		}
		if !reflect.DeepEqual(known, want) || differ.Next(r) != nil {
			t.Fatalf("the server has %v, want %v", known, want)
		}
	}
}

func TestAnIdleProbeIsReportedEverMoreRarely(t *testing.T) {
	var differ Differ
	tally, sent := probes.Tally{Probe: "p"}, 0
	next := func() bool { return differ.Next(Report{Tallies: []probes.Tally{tally}}) != nil }
	for range 3600 {
		tally.Active, tally.Armed = tally.Active+time.Second, tally.Armed+time.Second
		if next() {
			sent++
		}
	}
	if sent > 60 {
		t.Errorf("%d statuses in an idle hour", sent)
	}
	if tally.Active += time.Second; !next() {
		t.Error("being disarmed was held back")
	}
	if tally.Counts.Hits++; !next() {
		t.Error("a hit was held back")
	}
}

func TestARestingProbeIsReportedOnceItsCoverageIsOffByATenth(t *testing.T) {
	var differ Differ
	var known probes.Tally
	tally, sent := probes.Tally{Probe: "p", Armed: time.Second}, 0
	for range 600 {
		tally.Active += time.Second
		if s := differ.Next(Report{Tallies: []probes.Tally{tally}}); s != nil {
			known, sent = s.Tallies[0], sent+1
		}
		if behind := tally.Active - known.Active; behind > known.Active/10 || behind > 30*time.Second {
			t.Fatalf("after %v the server knows of %v", tally.Active, known.Active)
		}
	}
	if sent > 60 {
		t.Errorf("%d statuses in ten minutes", sent)
	}
}

func TestManyRestingProbesAreReportedAFewAtATimeAndAllInTurn(t *testing.T) {
	var differ Differ
	known := map[string]time.Duration{}
	for age := time.Second; age < 5*time.Minute; age += time.Second {
		var report Report
		for i := range 100 {
			report.Tallies = append(report.Tallies, probes.Tally{Probe: string(rune('A' + i)), Armed: time.Millisecond, Active: age})
		}
		if s := differ.Next(report); s != nil {
			if !s.Full && len(s.Tallies) > 5 {
				t.Fatalf("after %v a status has %d tallies", age, len(s.Tallies))
			}
			for _, tally := range s.Tallies {
				known[tally.Probe] = tally.Active
			}
		}
		for probe, told := range known {
			if age-told > 35*time.Second {
				t.Fatalf("after %v the server knows of %v for %s", age, told, probe)
			}
		}
	}
}

func TestABatchCarriesSnapshotsWithoutWhatTheServerAdds(t *testing.T) {
	var data []byte
	at := time.Unix(1e9, 7)
	for _, probe := range []string{"a", "bb", "bb"} {
		data, _ = AppendSnapshot(data, &probes.Snapshot{ID: "x", Host: "x", Probe: probe, Time: at, PID: 4})
	}
	items, err := Items(data)
	if err != nil || len(items) != 3 || items[2].Probe != "bb" || !items[0].Time.Equal(at) {
		t.Fatalf("got %+v, %v", items, err)
	}
	var members map[string]any
	if err := json.Unmarshal(items[1].JSON, &members); err != nil || members["pid"] != 4.0 || members["id"] != nil || members["host"] != nil {
		t.Errorf("got %s, %v", items[1].JSON, err)
	}
	for end := range len(data) {
		if cut, err := Items(data[:end]); err == nil && len(cut) > 0 && !reflect.DeepEqual(cut, items[:len(cut)]) {
			t.Fatalf("cut at %d, it gave %+v", end, cut)
		}
	}
}

func FuzzFrame(f *testing.F) {
	data, _ := AppendSnapshot(nil, &probes.Snapshot{Probe: "p"})
	f.Add(append([]byte("\x00\x00\x00\x0c{\"batch\":{}}"), data...))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		r := bytes.NewReader(frame)
		m, err := decodeHead(r)
		if err != nil || m.readBlob(r) != nil {
			return
		}
		size := 0
		items, err := Items(*m.blob())
		for _, item := range items {
			size += itemHeader + len(item.Probe) + len(item.JSON)
		}
		if err == nil && size != len(*m.blob()) {
			t.Errorf("items of %d bytes came from %d", size, len(*m.blob()))
		}
	})
}

func TestACatalogPastTheLimitIsRefusedBeforeItIsInflated(t *testing.T) {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	var into any
	if err := Unpack(w.EncodeAll(make([]byte, MaxCatalog+1), nil), &into); !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestFramesAreBoundedAtBothEnds(t *testing.T) {
	received := make(chan error, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, _ := new(websocket.Upgrader).Upgrade(w, r, nil)
		c := NewConn(ws)
		defer c.Close()
		_, _ = c.Receive()
		_ = c.Send(Message{Welcome: &Welcome{}})
		m, err := c.Receive()
		if err == nil && !bytes.Equal(m.Batch.Data, []byte("raw")) {
			err = errors.New("the data changed")
		}
		received <- err
		_, err = c.Receive()
		received <- err
	}))
	defer server.Close()
	c, err := Endpoint{URL: server.URL}.Dial(t.Context(), Hello{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if err := c.Send(Message{Batch: &Batch{Data: make([]byte, MaxFrame)}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("sending too much gave %v", err)
	}
	if err := errors.Join(c.Send(Message{Batch: &Batch{Data: []byte("raw")}}), <-received); err != nil {
		t.Fatal(err)
	}
	_ = c.ws.WriteMessage(websocket.BinaryMessage, append([]byte("\x00\x00\x00\x02{}"), make([]byte, MaxFrame-5)...))
	if err := <-received; err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("receiving too much gave %v", err)
	}
}
