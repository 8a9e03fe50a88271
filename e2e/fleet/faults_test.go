package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/internal/testutil/simagent"
	"github.com/borescope/borescope/probes"
)

// load has each agent send numbered snapshots of some probes, and counts them.
func load(t *testing.T, agents []*simagent.Agent, ids ...string) (sent []atomic.Int64, stop func()) {
	sent = make([]atomic.Int64, len(agents))
	var jobs []func(context.Context)
	for i, a := range agents {
		jobs = append(jobs, func(ctx context.Context) {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				var batch []probes.Snapshot
				for range 3 {
					n := int(sent[i].Add(1))
					for _, id := range ids {
						batch = append(batch, snapshot(id, n))
					}
				}
				if err := a.Emit(batch...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	return sent, background(t, jobs...)
}

// churn makes and removes probes through each replica in turn. exists has
// those whose last request was answered; the fate of the others is unknown.
func churn(t *testing.T, replicas []*client.Client) (exists map[string]bool, rounds *atomic.Int64, stop func()) {
	exists, rounds = map[string]bool{}, new(atomic.Int64)
	return exists, rounds, background(t, func(ctx context.Context) {
		for i := 0; ctx.Err() == nil; i++ {
			time.Sleep(100 * time.Millisecond)
			p, err := replicas[i%len(replicas)].CreateProbe(ctx, spec(1), false)
			if err != nil {
				continue
			}
			exists[p.ID] = true
			if rounds.Add(1)%3 == 0 {
				continue
			}
			delete(exists, p.ID)
			err = replicas[(i+1)%len(replicas)].DeleteProbe(ctx, p.ID)
			if e, ok := errors.AsType[*client.Error](err); ok && e.Status == http.StatusNotFound {
				t.Errorf("the probe %s was made through one replica and unknown to the next", p.ID)
			} else if err == nil {
				exists[p.ID] = false
			}
		}
	})
}

func leader(t *testing.T, cluster *natstest.Cluster) *natstest.Node {
	conn, err := nats.Connect(cluster.URL())
	rig.Must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	rig.Must(t, err)
	found := -1
	rig.Until(t, "the snapshots have a leader and three copies", func() bool {
		if stream, err := js.Stream(t.Context(), "borescope_snapshots"); err == nil && len(stream.CachedInfo().Cluster.Replicas) == 2 {
			found = slices.IndexFunc(cluster.Nodes, func(n *natstest.Node) bool { return n.Name == stream.CachedInfo().Cluster.Leader })
		}
		return found >= 0
	})
	return cluster.Nodes[found]
}

func TestFaultsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const hosts, limit = 6, 100
	cluster := natstest.Start(t, 3)
	one, two := startServer(t, "--nats", cluster.URL()), startServer(t, "--nats", cluster.URL())
	replicas := []*client.Client{admin(one), admin(two)}
	agents := newAgents(hosts, 1, one, two)
	run(t, agents)
	awaitProcesses(t, one, hosts)
	open, limited := create(t, one, 1_000_000), create(t, two, limit)
	var streamed atomic.Int64
	ready := make(chan struct{})
	background(t, func(ctx context.Context) {
		_ = replicas[1].Stream(ctx, open, func(f client.Frame) error {
			switch f.Type {
			case "ready":
				close(ready)
			case "snapshot":
				streamed.Add(1)
			}
			return nil
		})
	})
	<-ready
	sent, stopLoad := load(t, agents, open, limited)
	exists, rounds, stopChurn := churn(t, replicas)

	var last probes.Counts
	carriesOn := func(what string) {
		t.Helper()
		start, made, due := time.Now(), rounds.Load(), uint64(0)
		for i := range sent {
			due += uint64(sent[i].Load()) + 6
		}
		rig.Until(t, "snapshots and probes are stored "+what, func() bool {
			p, err := replicas[1].Probe(t.Context(), open)
			if err != nil {
				return false
			}
			if p.Counts.Hits < last.Hits || p.Counts.Stored < last.Stored {
				t.Errorf("the counts fell from %+v to %+v", last, p.Counts)
			}
			last = p.Counts
			return last.Stored >= due && rounds.Load() > made+1
		})
		t.Logf("caught up %s in %v", what, time.Since(start).Round(time.Millisecond))
	}
	carriesOn("at first")

	one.Server.Kill()
	carriesOn("without a replica")
	one.StartServer("--nats", cluster.URL(), "--data", one.Path("empty"))

	lost := leader(t, cluster)
	lost.Kill()
	carriesOn("without NATS's leader")
	lost.Start()
	carriesOn("as it rejoins")

	for _, node := range cluster.Nodes {
		node.Kill()
	}
	for _, r := range []*rig.Rig{one, two} {
		if status, body := r.Do("GET", "/probes", nil); status != 503 || !strings.Contains(string(body), "store_unavailable") || !strings.Contains(string(body), "NATS") {
			t.Errorf("with NATS down: %d %s", status, body)
		}
	}
	for _, node := range cluster.Nodes {
		node.Start()
	}
	carriesOn("once NATS is back")

	stopLoad()
	stopChurn()
	drained(t, agents)
	total := 0
	for i := range sent {
		total += int(sent[i].Load())
	}
	for i, r := range []*rig.Rig{one, two} {
		awaitProcesses(t, r, hosts)
		eachOnce(t, replicas[i], open, probes.Counts{Hits: uint64(total), Stored: uint64(total)})
		eachOnce(t, replicas[i], limited, probes.Counts{Hits: uint64(total), Stored: limit, Dropped: uint64(total - limit)})
		listed := rig.List[probes.Probe](r, "/probes")
		for id, want := range exists {
			if got := slices.ContainsFunc(listed, func(p probes.Probe) bool { return p.ID == id }); got != want {
				t.Errorf("the probe %s is listed: %v, want %v", id, got, want)
			}
		}
	}
	for _, a := range agents {
		rig.Until(t, a.Hello.Name+" has the probes that exist, and no others", func() bool {
			held := a.Probes()
			for id, want := range exists {
				if _, got := held[id]; got != want {
					return false
				}
			}
			return true
		})
	}
	rig.Until(t, "the stream has had every snapshot once", func() bool { return streamed.Load() == int64(total) })
}

func eachOnce(t *testing.T, c *client.Client, id string, want probes.Counts) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("the counts are %+v", want), func() probes.Counts {
		p, _ := c.Probe(t.Context(), id)
		return p.Counts
	}, func(got probes.Counts) bool { return got == want })
	all, err := c.Snapshots(t.Context(), id, 0)
	rig.Must(t, err)
	seen := map[string]bool{}
	for _, s := range all {
		seen[fmt.Sprint(s.Host, "/", s.Goroutine)] = true
	}
	if len(all) != int(want.Stored) || len(seen) != len(all) {
		t.Errorf("%d snapshots are stored, %d of them different; want %d", len(all), len(seen), want.Stored)
	}
}

func TestAKilledReplicasAgentsAreDroppedWhenItsLeaseEnds(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t, 1).URL()
	one, two := startServer(t, "--nats", url), startServer(t, "--nats", url)
	run(t, newAgents(2, 1, one))
	awaitProcesses(t, two, 2)
	one.Server.Kill()
	rig.Until(t, "no agent is listed", func() bool { return len(rig.List[probes.Agent](two, "/agents?connected=true")) == 0 })
}
