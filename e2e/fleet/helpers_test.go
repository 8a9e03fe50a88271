// Package fleet tests the built server, alone and as replicas, with simulated agents.
package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/testutil/simagent"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

var build = strings.Repeat("5a", 32)

var catalogs = sync.OnceValue(func() map[string][]byte {
	functions := []catalog.Function{{Name: "main.handle", File: "shop/main.go", Line: 10, Probeable: true}}
	packed, err := wire.Pack(catalog.New(catalog.Info{Build: build, GoVersion: "go1.26.0"}, []string{"shop/main.go"}, functions))
	if err != nil {
		panic(err)
	}
	return map[string][]byte{build: packed}
})

func startServer(t testing.TB, flags ...string) *rig.Rig {
	t.Helper()
	r := rig.Empty(t)
	r.StartServer(flags...)
	return r
}

func admin(r *rig.Rig) *client.Client { return client.New(r.URL, rig.AdminToken, nil) }

func shops(n int) (list []probes.Process) {
	for pid := range n {
		list = append(list, probes.Process{
			PID: 1000 + pid, Service: "shop", Build: build, GoVersion: "go1.26.0", DebugInfo: true, Executable: "/opt/shop/bin/shop",
			StartedAt: time.Unix(1e9, 0), ContainerID: strings.Repeat("c", 64), PodUID: "0f6f3c1e-7a52-4d0b-9c56-2a4f1e8b7d90",
		})
	}
	return list
}

// newAgents makes n agents. Each tries the servers in turn, from a different one.
func newAgents(n, processes int, servers ...*rig.Rig) (agents []*simagent.Agent) {
	var endpoints []wire.Endpoint
	for _, r := range servers {
		endpoints = append(endpoints, wire.Endpoint{URL: r.URL, Token: rig.AgentToken})
	}
	for i := range n {
		first := i % len(endpoints)
		a := simagent.New(fmt.Sprintf("host-%04d", i), slices.Concat(endpoints[first:], endpoints[:first])...)
		a.Catalogs = catalogs()
		a.SetProcesses(shops(processes)...)
		agents = append(agents, a)
	}
	return agents
}

// background runs jobs until stop is called, or the test ends.
func background(t testing.TB, jobs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for _, job := range jobs {
		wg.Go(func() { job(ctx) })
	}
	stop = func() { cancel(); wg.Wait() }
	t.Cleanup(stop)
	return stop
}

func run(t testing.TB, agents []*simagent.Agent) (stop func()) {
	var jobs []func(context.Context)
	for _, a := range agents {
		jobs = append(jobs, a.Run)
	}
	return background(t, jobs...)
}

func awaitProcesses(t testing.TB, r *rig.Rig, n int) {
	t.Helper()
	c := admin(r)
	rig.Until(t, fmt.Sprint(n, " processes are listed"), func() bool {
		services, err := client.List[probes.Service](t.Context(), c, "/services", nil, 0)
		return err == nil && len(services) == 1 && services[0].Processes == n
	})
}

func spec(snapshots int) rig.JSON {
	return rig.JSON{"target": rig.JSON{"service": "shop"}, "function": "handle", "limits": rig.JSON{"snapshots": snapshots}}
}

func create(t testing.TB, r *rig.Rig, snapshots int) string {
	t.Helper()
	return rig.Call[probes.Probe](r, 201, "POST", "/probes", spec(snapshots)).ID
}

// snapshot is told from an agent's others by its goroutine.
func snapshot(probe string, n int) probes.Snapshot {
	return probes.Snapshot{Probe: probe, Revision: 1, Time: time.Now(), Service: "shop", PID: 1000, Build: build, Goroutine: uint64(n), Function: "main.handle"}
}

func drained(t testing.TB, agents []*simagent.Agent) {
	t.Helper()
	rig.Until(t, "every batch is acknowledged", func() bool {
		return !slices.ContainsFunc(agents, func(a *simagent.Agent) bool { return a.Unacked() > 0 })
	})
}
