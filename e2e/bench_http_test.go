package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// A priceClient is one connection to testdata/api. It does as little as it
// can, so that the server is what is measured.
type priceClient struct {
	conn    net.Conn
	replies *bufio.Reader
}

const priceBody = `{"customer": "ada", "lines": [{"SKU": "A-1", "Qty": 2, "Cents": 350}, {"SKU": "B-2", "Qty": 1, "Cents": 99}]}`

var priceRequest = fmt.Appendf(nil, "POST /price HTTP/1.1\r\nHost: api\r\nContent-Length: %d\r\n\r\n%s", len(priceBody), priceBody)

func dialPrices(b *testing.B, address string) priceClient {
	conn, err := net.Dial("tcp", address)
	rig.Must(b, err)
	b.Cleanup(func() { _ = conn.Close() })
	return priceClient{conn, bufio.NewReader(conn)}
}

func (c priceClient) ask() error {
	_, err := c.conn.Write(priceRequest)
	for err == nil {
		var line []byte
		if line, err = c.replies.ReadSlice('\n'); bytes.HasSuffix(line, []byte(`"total":799}`+"\n")) {
			return nil
		} else if bytes.HasPrefix(line, []byte("{")) {
			return io.ErrUnexpectedEOF
		}
	}
	return err
}

// load keeps every client busy for a time, and returns the requests a second and their p99 in seconds.
func load(b *testing.B, clients []priceClient, span time.Duration) (rate, p99 float64) {
	latencies := make([][]time.Duration, len(clients))
	var all sync.WaitGroup
	end := time.Now().Add(span)
	for i, c := range clients {
		all.Go(func() {
			for began := time.Now(); began.Before(end); began = time.Now() {
				if err := c.ask(); err != nil {
					b.Error(err)
					return
				}
				latencies[i] = append(latencies[i], time.Since(began))
			}
		})
	}
	all.Wait()
	sorted := slices.Sorted(slices.Values(slices.Concat(latencies...)))
	return float64(len(sorted)) / span.Seconds(), sorted[len(sorted)*99/100].Seconds()
}

// requestPath finds functions that every request calls, by probing them all for a few requests.
func requestPath(b *testing.B, r *rig.Rig, api *rig.Program, c priceClient) []string {
	const requests = 5
	rig.Must(b, c.ask())
	probe := api.Probe(rig.JSON{"function_pattern": `^(main|net|bufio|io|context|encoding/json|internal/poll)[./]`, "at": "entry", "log": "-", "limits": rig.Unlimited})
	for range requests {
		rig.Must(b, c.ask())
	}
	probe.Patch(rig.JSON{"paused": true})
	awaitEmptyMaps(r)
	hits := int(r.AgentMetrics()["borescope_agent_hits_total"])
	calls := map[string]int{}
	for _, s := range probe.Snapshots(hits) {
		calls[s.Function]++
	}
	probe.Delete()
	maps.DeleteFunc(calls, func(_ string, n int) bool { return n < requests })
	return slices.Sorted(maps.Keys(calls))
}

// BenchmarkHTTPServer saturates a net/http server, with and without 100
// default probes on functions that every request calls.
func BenchmarkHTTPServer(b *testing.B) {
	const probeCount, span = 100, 4 * time.Second
	r := rig.New(b)
	api := r.Start("api")
	address := api.Line()
	clients := make([]priceClient, 8)
	for i := range clients {
		clients[i] = dialPrices(b, address)
	}
	path := requestPath(b, r, api, clients[0])
	if len(path) < probeCount {
		b.Fatalf("a request calls only %d functions", len(path))
	}
	r.Agent.Stop()
	r.StartAgent("--cpu-budget", "1")
	r.Await(api.Child, api.PID)

	var plain, rates, tails, snapshots []float64
	rateBefore, tailBefore := load(b, clients, span)
	for range rounds {
		var placed []*rig.Probe
		for i := range probeCount {
			placed = append(placed, api.Probe(rig.JSON{"function": path[i*len(path)/probeCount]}))
		}
		load(b, clients, 3*time.Second) // spends the budget's savings, and the probes' bursts
		stored := func() (n float64) {
			for _, p := range rig.List[probes.Probe](r, "/probes") {
				n += float64(p.Counts.Stored)
			}
			return n
		}
		storedBefore := stored()
		rate, tail := load(b, clients, span)
		snapshots = append(snapshots, (stored()-storedBefore)/span.Seconds())
		for _, probe := range placed {
			probe.Delete()
		}
		awaitEmptyMaps(r)
		rateAfter, tailAfter := load(b, clients, span)
		plain = append(plain, rateAfter)
		rates, tails = append(rates, 200*rate/(rateBefore+rateAfter)), append(tails, 200*tail/(tailBefore+tailAfter))
		rateBefore, tailBefore = rateAfter, tailAfter
	}
	reportRounds(b, "unprobed-requests/s", plain)
	reportRounds(b, "%-of-throughput", rates)
	reportRounds(b, "%-of-p99", tails)
	reportRounds(b, "snapshots/s", snapshots)
}
