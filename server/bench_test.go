package server_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/store"
)

const perBatch = 500 // of 1 KiB each, which fills a batch

// kilobyteBatch holds snapshots of the usual shape.
func kilobyteBatch(b *testing.B, probe string) (data []byte, items []wire.Item) {
	s := probes.Snapshot{Probe: probe, Revision: 1, Time: time.Now().Add(time.Hour), Service: "shop", PID: 41, Build: oldBuild, Goroutine: 17, Function: "main.(*Cart).Add", File: cartFile, Line: 40}
	for i := range 4 {
		s.Stack = append(s.Stack, probes.Frame{Function: "net/http.HandlerFunc.ServeHTTP", File: "net/http/server.go", Line: 2000 + i})
	}
	for i := range 6 {
		s.Args = append(s.Args, probes.Value{Name: fmt.Sprint("arg", i), Type: "int64", Kind: "int64", Value: new("12345678")})
	}
	var err error
	for range perBatch {
		data, err = wire.AppendSnapshot(data, &s)
		must(b, err)
	}
	items, err = wire.Items(data)
	must(b, err)
	return data, items
}

// BenchmarkIngest compares the way from an agent's spool to its acknowledgement
// with bbolt alone, given the same bytes and the store's options. The bare
// writes are timed with a commit for each batch, and with one for every eight.
func BenchmarkIngest(b *testing.B) {
	const rounds, batches = 9, 200
	var ours, bare, bareEight, ratio []float64
	for range rounds {
		r := newRig(b)
		a := r.agent("a", shop(1))
		p := r.create(obj{"limits": obj{"snapshots": 1e6}})
		data, items := kilobyteBatch(b, p.ID)
		start := time.Now()
		for range batches {
			a.Spool(data)
		}
		a.drain()
		rate := batches * perBatch / time.Since(start).Seconds()
		r.await(p.ID, "all are stored", func(p probes.Probe) bool { return p.Counts.Stored == batches*perBatch })
		a.stop()
		r.stop()
		each, eight := bareRate(b, items, batches, 1), bareRate(b, items, batches, 8)
		ours, bare, bareEight, ratio = append(ours, rate), append(bare, each), append(bareEight, eight), append(ratio, rate/max(each, eight))
		b.ReportMetric(float64(len(items[0].JSON)), "B/snapshot")
	}
	for unit, values := range map[string][]float64{"snapshots/s": ours, "bare-by-500/s": bare, "bare-by-4000/s": bareEight, "of-the-faster": ratio} {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(ratio[0], "of-the-faster-min")
	b.ReportMetric(ratio[len(ratio)-1], "of-the-faster-max")
	b.ReportMetric(0, "ns/op")
}

func bareRate(b *testing.B, items []wire.Item, batches, perCommit int) float64 {
	db, err := bbolt.Open(filepath.Join(b.TempDir(), "db"), 0o600, &bbolt.Options{
		PageSize: 16 << 10, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, InitialMmapSize: 16 << 30,
	})
	must(b, err)
	defer func() { must(b, db.Close()) }()
	start, n := time.Now(), uint64(0)
	for range batches / perCommit {
		must(b, db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("snapshots"))
			must(b, err)
			bucket.FillPercent = 1
			for i := 0; err == nil && i < perCommit*len(items); i++ {
				n++
				err = bucket.Put(binary.BigEndian.AppendUint64(nil, n), items[i%len(items)].JSON)
			}
			return err
		}))
	}
	return float64(n) / time.Since(start).Seconds()
}

// BenchmarkIngestNATS is BenchmarkIngest's way, into three NATS servers that each keep a copy.
func BenchmarkIngestNATS(b *testing.B) {
	r := newRig(b, func(r *rig) { r.nats = natstest.Start(b, 3).URL() })
	a := r.agent("a", shop(1))
	data, _ := kilobyteBatch(b, r.create(obj{"limits": obj{"snapshots": 1e6}}).ID)
	for b.Loop() {
		for range 16 {
			a.Spool(data)
		}
		a.drain()
	}
	b.ReportMetric(float64(b.N*16*perBatch)/b.Elapsed().Seconds(), "snapshots/s")
}

// BenchmarkPage reads 100 snapshots over HTTP, from the top and from the middle of a probe's.
func BenchmarkPage(b *testing.B) {
	r := newRig(b)
	r.agent("a", shop(1))
	p := r.create(obj{"limits": obj{"snapshots": 1e6}})
	_, items := kilobyteBatch(b, p.ID)
	quota, stored := &store.Quota{Probe: p.ID, Snapshots: 1e6}, 0
	for _, size := range []int{100_000, 1_000_000} {
		var middle string
		for ; stored < size; stored += 10_000 {
			batch := store.Batch{Source: "s", Seq: uint64(stored + 1), Host: "a"}
			for range 10_000 {
				batch.Snapshots = append(batch.Snapshots, store.Incoming{Quota: quota, Time: time.Now(), JSON: items[0].JSON})
			}
			must(b, r.config.Store.Append(b.Context(), []store.Batch{batch}))
			if stored == size/2 {
				middle = want[page[obj]](r, 200, "GET /probes/"+p.ID+"/snapshots?limit=1", nil).Next
			}
		}
		for _, from := range [][2]string{{"top", ""}, {"middle", middle}} {
			b.Run(fmt.Sprintf("stored=%d/%s", size, from[0]), func(b *testing.B) {
				req, err := http.NewRequestWithContext(b.Context(), http.MethodGet, r.url+"/api/v1/probes/"+p.ID+"/snapshots?cursor="+from[1], nil)
				must(b, err)
				req.Header.Set("Authorization", "Bearer "+adminToken)
				for b.Loop() {
					resp, err := http.DefaultClient.Do(req)
					must(b, err)
					n, _ := io.Copy(io.Discard, resp.Body)
					if must(b, resp.Body.Close()); n < 100<<10 {
						b.Fatalf("the page has %d bytes", n)
					}
				}
			})
		}
	}
}
