package fleet

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/internal/testutil/simagent"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

const processesEach = 10

// BenchmarkFleet is the load generator: one server, and agents of ten processes
// each that speak the real protocol from this process.
func BenchmarkFleet(b *testing.B) {
	for _, backEnd := range []string{"bbolt", "nats"} {
		for _, n := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/agents=%d", backEnd, n), func(b *testing.B) {
				var flags []string
				if backEnd == "nats" {
					flags = []string{"--nats", natstest.Start(b, 1).URL()}
				}
				for b.Loop() {
					measureFleet(b, n, flags)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

type fleet struct {
	b        *testing.B
	server   *rig.Rig
	other    *rig.Rig // a replica that holds no agent, if the store is shared
	agents   []*simagent.Agent
	arrivals chan time.Time
	probes   []string
}

func measureFleet(b *testing.B, n int, flags []string) {
	r := startServer(b, flags...)
	f := &fleet{b: b, server: r, agents: newAgents(n, processesEach, r), arrivals: make(chan time.Time, n)}
	for _, a := range f.agents {
		var seen sync.Map
		a.OnProbe = func(p wire.Probe) {
			if _, again := seen.LoadOrStore(p.ID, nil); !again {
				f.arrivals <- time.Now()
			}
		}
	}
	empty, otherEmpty := f.memory(r), 0.0
	if flags != nil {
		f.other = startServer(b, flags...)
		otherEmpty = f.memory(f.other)
		defer f.other.Server.Stop()
	}
	defer run(b, f.agents)()
	awaitProcesses(b, r, n*processesEach)

	f.spread()
	f.traffic()
	b.ReportMetric((f.memory(r)-empty)/float64(n), "kB/agent")
	if f.other != nil {
		b.ReportMetric((f.memory(f.other)-otherEmpty)/float64(n), "kB/agent-other")
	}

	start := time.Now()
	for _, a := range f.agents {
		a.Disconnect()
	}
	b.ReportMetric(f.settle(start), "s-to-reconnect")
	r.Server.Kill()
	start = time.Now()
	r.StartServer(flags...)
	b.ReportMetric(f.settle(start), "s-to-restart")
	r.Server.Stop()
}

// spread times five probes from the start of their POST to their arrival at each agent.
func (f *fleet) spread() {
	var took []time.Duration
	for range 5 {
		start := time.Now()
		f.probes = append(f.probes, create(f.b, f.server, 1000))
		for range f.agents {
			took = append(took, (<-f.arrivals).Sub(start))
		}
		f.settle(start)
	}
	slices.Sort(took)
	f.b.ReportMetric(took[len(took)/2].Seconds()*1e3, "ms-to-agent-p50")
	f.b.ReportMetric(took[len(took)*99/100].Seconds()*1e3, "ms-to-agent-p99")
}

// settle returns the seconds until every agent has its probes, and the API shows the last one active everywhere.
func (f *fleet) settle(start time.Time) float64 {
	rig.Until(f.b, "all agents are connected", func() bool {
		return !slices.ContainsFunc(f.agents, func(a *simagent.Agent) bool { ok, _ := a.Connected(); return !ok })
	})
	rig.Until(f.b, "all instances are active", func() bool {
		listed := rig.List[probes.Agent](f.server, "/agents?connected=true")
		return len(listed) == len(f.agents) && !slices.ContainsFunc(listed, func(a probes.Agent) bool { return a.Instances != processesEach*len(f.probes) })
	})
	return time.Since(start).Seconds()
}

// traffic counts statuses while no probe is hit, while one is on 10 hosts, and while it is on all.
func (f *fleet) traffic() {
	for _, a := range f.agents {
		for _, id := range f.probes { // ten minutes in
			a.Count(id, func(t *probes.Tally) { t.Active, t.Armed = 10*time.Minute, 10*time.Minute })
		}
	}
	time.Sleep(2 * time.Second)
	const span = 4
	for _, phase := range []struct {
		name string
		busy int
	}{{"idle", 0}, {"10-busy", 10}, {"all-busy", len(f.agents)}} {
		statuses, cpu := f.rise(f.server, "borescope_server_agent_statuses_total"), f.rise(f.server, "process_cpu_seconds_total")
		otherCPU := f.rise(cmp.Or(f.other, f.server), "process_cpu_seconds_total")
		f.tick(span, phase.busy)
		f.b.ReportMetric(statuses()/span, "statuses/s-"+phase.name)
		f.b.ReportMetric(cpu()/span*100, "%cpu-"+phase.name)
		if f.other != nil {
			f.b.ReportMetric(otherCPU()/span*100, "%cpu-other-"+phase.name)
		}
	}
}

// tick has each agent add a second to its tallies, once a second.
func (f *fleet) tick(seconds, busy int) {
	start := time.Now()
	for step := range seconds * len(f.agents) {
		time.Sleep(time.Until(start.Add(time.Duration(step) * time.Second / time.Duration(len(f.agents)))))
		i := step % len(f.agents)
		for p, id := range f.probes {
			f.agents[i].Count(id, func(t *probes.Tally) {
				if t.Active, t.Armed = t.Active+time.Second, t.Armed+time.Second; p == 0 && i < busy {
					t.Counts.Hits, t.Counts.Filtered = t.Counts.Hits+100, t.Counts.Filtered+100
				}
			})
		}
	}
	time.Sleep(50 * time.Millisecond)
}

func (f *fleet) number(text []byte, pattern string) float64 {
	n, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + pattern + `\s+(\S+)`).FindSubmatch(text)[1]), 64)
	rig.Must(f.b, err)
	return n
}

// rise returns a function that says how far a server's metric has risen since now.
func (f *fleet) rise(r *rig.Rig, name string) func() float64 {
	read := func() float64 {
		_, text := r.Do("GET", "/metrics", nil)
		return f.number(text, name)
	}
	start := read()
	return func() float64 { return read() - start }
}

// memory is the server's resident anonymous memory in kB, garbage and all.
func (f *fleet) memory(r *rig.Rig) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Server.PID))
	rig.Must(f.b, err)
	return f.number(status, "RssAnon:") * 1.024
}
