package server_test

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/testutil/simagent"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Two builds of one program. The newer has lost main.legacy and gained main.fresh.
var (
	oldBuild = strings.Repeat("0a", 32)
	newBuild = strings.Repeat("0b", 32)
	catalogs = map[string][]byte{oldBuild: pack(oldBuild, "main.legacy"), newBuild: pack(newBuild, "main.fresh")}
)

const cartFile = "example.test/shop/cart.go"

func pack(build, own string) []byte {
	functions := []catalog.Function{
		{Name: "main.clamp", File: cartFile, Line: 5, Code: probes.Inlined, Reason: "main.clamp is inlined", Suggestions: []string{"cart.go:41"}, InlinedCalls: 1},
		{Name: "main.spin", File: cartFile, Line: 9, Code: probes.UnsafeABI, Reason: "main.spin is assembly"},
	}
	for i, name := range []string{"main.(*Cart).Add", "main.(*Cart).Total", "main.(*Order).Total", own} {
		functions = append(functions, catalog.Function{Name: name, File: cartFile, Line: 40 + 20*i, Probeable: true})
	}
	info := catalog.Info{Build: build, GoVersion: "go1.26.0", DebugInfo: true, MainPackage: "example.test/shop", Module: catalog.Module{Path: "example.test"}}
	packed, err := wire.Pack(catalog.New(info, []string{cartFile}, functions))
	if err != nil {
		panic(err)
	}
	return packed
}

func process(pid int, service, build string) probes.Process {
	p := probes.Process{PID: pid, Service: service, Build: build, GoVersion: "go1.26.0", DebugInfo: true, StartedAt: time.Unix(1e9, 0)}
	if build == newBuild {
		p.StartedAt = time.Unix(2e9, 0)
	}
	return p
}

func shop(pid int) probes.Process { return process(pid, "shop", oldBuild) }

type agent struct {
	*simagent.Agent
	r    *rig
	stop func()
}

func (r *rig) endpoint() wire.Endpoint { return wire.Endpoint{URL: r.url, Token: agentToken} }

// newAgent returns an agent that has not started.
func (r *rig) newAgent(name string, processes ...probes.Process) *agent {
	a := &agent{Agent: simagent.New(name, r.endpoint()), r: r}
	a.Catalogs = catalogs
	a.SetProcesses(processes...)
	return a
}

func (a *agent) start() *agent {
	ctx, cancel := context.WithCancel(a.r.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { a.Run(ctx) })
	a.stop = func() { cancel(); wg.Wait() }
	a.r.t.Cleanup(a.stop)
	return a
}

// connect starts the agent, and waits until the server lists its processes.
func (a *agent) connect() *agent {
	a.r.t.Helper()
	a.start()
	eventually(a.r.t, "the agent is connected", func() bool { ok, _ := a.Connected(); return ok })
	eventually(a.r.t, "its processes are listed", func() bool {
		for _, listed := range list[probes.Agent](a.r, "/agents?connected=true") {
			if listed.Name == a.Hello.Name {
				return listed.Processes == len(list[probes.Process](a.r, "/processes?limit=1000&host="+listed.Name))
			}
		}
		return false
	})
	return a
}

func (r *rig) agent(name string, processes ...probes.Process) *agent {
	r.t.Helper()
	return r.newAgent(name, processes...).connect()
}

func (a *agent) awaitProbe(id string, ok func(wire.Probe) bool) (p wire.Probe) {
	a.r.t.Helper()
	eventually(a.r.t, a.Hello.Name+" has the probe", func() (has bool) {
		p, has = a.Probes()[id]
		return has && (ok == nil || ok(p))
	})
	return p
}

func (a *agent) awaitNoProbe(id string) {
	a.r.t.Helper()
	eventually(a.r.t, a.Hello.Name+" has lost the probe", func() bool { _, has := a.Probes()[id]; return !has })
}

// awaitRefusal waits until the agent's connection has ended for a reason.
func (a *agent) awaitRefusal(reason string) {
	a.r.t.Helper()
	eventually(a.r.t, "the agent is told "+reason, func() bool {
		_, err := a.Connected()
		return err != nil && strings.Contains(err.Error(), reason)
	})
}

// emit spools one batch of snapshots, whose goroutines number them.
func (a *agent) emit(probe string, first, n int) {
	snapshots := make([]probes.Snapshot, n)
	for i := range snapshots {
		snapshots[i] = probes.Snapshot{
			Probe: probe, Revision: 1, Time: time.Now(), Service: "shop", PID: 1, Build: oldBuild, Goroutine: uint64(first + i),
			Function: "main.(*Cart).Add", File: cartFile, Args: []probes.Value{{Name: "qty", Value: new("4")}},
		}
	}
	must(a.r.t, a.Emit(snapshots...))
}

func (a *agent) drain() {
	a.r.t.Helper()
	eventually(a.r.t, "the spool is empty", func() bool { return a.Unacked() == 0 })
}

// dial connects by hand, up to the first Desired.
func (r *rig) dial(name string, processes ...probes.Process) *wire.Conn {
	r.t.Helper()
	conn, err := r.endpoint().Dial(r.t.Context(), wire.Hello{Name: name, Key: "key"})
	must(r.t, err)
	r.t.Cleanup(conn.Close)
	must(r.t, conn.Send(wire.Message{Status: &wire.Status{Full: true, Processes: processes}}))
	return conn
}

// until reads to a message that fits, or with nil to the error that ends the connection.
func until(conn *wire.Conn, fits func(wire.Message) bool) error {
	defer time.AfterFunc(time.Minute, conn.Close).Stop()
	for {
		if m, err := conn.Receive(); err != nil || fits != nil && fits(m) {
			return err
		}
	}
}
