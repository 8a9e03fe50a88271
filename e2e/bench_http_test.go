package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

func dialPrices(b *testing.B, address string) (clients []priceClient) {
	for range 8 {
		conn, err := net.Dial("tcp", address)
		rig.Must(b, err)
		b.Cleanup(func() { _ = conn.Close() })
		clients = append(clients, priceClient{conn, bufio.NewReader(conn)})
	}
	return clients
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

// A busyServer is testdata/api under an agent with the default budget.
type busyServer struct {
	*rig.Rig
	api     *rig.Program
	clients []priceClient
	path    []string
}

const probeCount = 100

func startBusyServer(b *testing.B) *busyServer {
	s := &busyServer{Rig: rig.New(b)}
	s.api = s.Start("api")
	s.clients = dialPrices(b, s.api.Line())
	if s.path = requestPath(b, s.Rig, s.api, s.clients[0]); len(s.path) < probeCount {
		b.Fatalf("a request calls only %d functions", len(s.path))
	}
	s.Agent.Stop()
	s.StartAgent("--cpu-budget", "1")
	s.Await(s.api.Child, s.api.PID)
	return s
}

func (s *busyServer) placeHundred() (placed []*rig.Probe) {
	for i := range probeCount {
		placed = append(placed, s.api.Probe(rig.JSON{"function": s.path[i*len(s.path)/probeCount]}))
	}
	return placed
}

func (s *busyServer) stored() (n float64) {
	for _, p := range rig.List[probes.Probe](s.Rig, "/probes") {
		n += float64(p.Counts.Stored)
	}
	return n
}

// repayOnset loads the server until probes that all overspent at once have repaid that, and take turns.
func (s *busyServer) repayOnset(b *testing.B) {
	for afterOnset := s.stored(); s.stored() == afterOnset; {
		load(b, s.clients, time.Second)
	}
}

// BenchmarkOwnCost measures the CPU time of the agent, its watchdog and the
// server, under the hundred probes of BenchmarkHTTPServer.
func BenchmarkOwnCost(b *testing.B) {
	const span = 6 * time.Second
	s := startBusyServer(b)
	s.placeHundred()
	load(b, s.clients, 3*time.Second)
	s.repayOnset(b)
	var agents, servers, sums, snapshots, wakes []float64
	for range rounds {
		stored, began := s.stored(), time.Now()
		agentBefore, serverBefore := familyCPUTime(b, s.Agent.PID), cpuTime(b, s.Server.PID)
		own := append(family(b, s.Agent.PID), s.Server.PID)
		wakesBefore := wakeUps(b, own)
		load(b, s.clients, span)
		agentUsed, serverUsed := familyCPUTime(b, s.Agent.PID)-agentBefore, cpuTime(b, s.Server.PID)-serverBefore
		took := time.Since(began).Seconds()
		agent, server := 100*agentUsed.Seconds()/took, 100*serverUsed.Seconds()/took
		agents, servers, sums = append(agents, agent), append(servers, server), append(sums, agent+server)
		wakes = append(wakes, (wakeUps(b, own)-wakesBefore)/took)
		snapshots = append(snapshots, (s.stored()-stored)/took)
	}
	reportRounds(b, "agent-%-of-a-core", agents)
	reportRounds(b, "server-%-of-a-core", servers)
	reportRounds(b, "both-%-of-a-core", sums)
	reportRounds(b, "snapshots/s", snapshots)
	reportRounds(b, "wake-ups/s", wakes)
}

// wakeUps counts the times that the threads of some processes have slept.
func wakeUps(b *testing.B, pids []int) (total float64) {
	for _, pid := range pids {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		rig.Must(b, err)
		for _, thread := range threads {
			status, _ := os.ReadFile(thread) // it may have ended
			_, count, _ := strings.Cut(string(status), "\nvoluntary_ctxt_switches:")
			var n float64
			_, _ = fmt.Sscan(count, &n)
			total += n
		}
	}
	return total
}

// BenchmarkHTTPServer saturates a net/http server, with and without 100
// default probes on functions that every request calls. It compares in two ways.
// One span after another counts the agent's and the server's use of the same
// cores, but the host's speed drifts. Beside an unprobed twin under load at the
// same time, drift cancels and only the cost in the target is left. Noise is
// each comparison with no probes.
func BenchmarkHTTPServer(b *testing.B) {
	const span, httpRounds = 3 * time.Second, 11
	s := startBusyServer(b)
	r, clients := s.Rig, s.clients
	twin := dialPrices(b, r.Run(exec.Command(rig.Empty(b).Install("api"))).Line())
	figures := map[string][]float64{}
	add := func(unit string, value float64) { figures[unit] = append(figures[unit], value) }
	besideTwin := func(name string) {
		var twinRate, twinTail float64
		var both sync.WaitGroup
		both.Go(func() { twinRate, twinTail = load(b, twin, span) })
		rate, tail := load(b, clients, span)
		both.Wait()
		add(name+"-%-of-throughput", 100*rate/twinRate)
		add(name+"-%-of-p99", 100*tail/twinTail)
	}
	plainRate, plainTail := load(b, clients, span)
	for range httpRounds {
		placed := s.placeHundred()
		rate, tail := load(b, clients, span)
		add("onset-%-of-throughput", 100*rate/plainRate)
		add("onset-%-of-p99", 100*tail/plainTail)

		s.repayOnset(b)
		besideTwin("twin")
		rate, tail = load(b, clients, span)
		for _, probe := range placed {
			probe.Delete()
		}
		awaitEmptyMaps(r)
		plainRate, plainTail = load(b, clients, span)
		add("%-of-throughput", 100*rate/plainRate)
		add("%-of-p99", 100*tail/plainTail)
		add("unprobed-requests/s", plainRate)

		besideTwin("twin-noise")
		rate, tail = load(b, clients, span)
		plainRate, plainTail = load(b, clients, span)
		add("noise-%-of-throughput", 100*rate/plainRate)
		add("noise-%-of-p99", 100*tail/plainTail)
	}
	var ranges []string
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		ranges = append(ranges, spread(b, unit, figures[unit]))
	}
	b.Log(strings.Join(ranges, "; ")) // on one line, since only ten are shown
}
