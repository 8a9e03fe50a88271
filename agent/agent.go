// Package agent runs probes on one host. It finds the selected processes,
// attaches what a server asks for, keeps the cost within budget, and spools
// snapshots until the server has them.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/agent/internal/engine"
	"github.com/borescope/borescope/agent/internal/pods"
	"github.com/borescope/borescope/agent/internal/spool"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// farewell bounds the wait for the server to take the last snapshots. What it
// has not taken by then stays in the spool.
const farewell = 3 * time.Second

// Agent is one host's agent.
type Agent struct {
	config  Config
	folder  *folder
	spool   *spool.Spool
	engine  *engine.Engine
	sending *rate.Limiter

	requests  chan struct{} // a slot for each that is being answered
	connected atomic.Bool
	wants     atomic.Pointer[wants] // of the last connection
	closing   sync.Once
	closed    chan struct{} // once the engine has said its last
}

// New opens the data folder and loads the BPF program. Its error names the
// privilege or the kernel that is missing. Close the agent when done.
func New(config Config) (*Agent, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	if len(config.Servers) == 0 || config.Data == "" {
		return nil, errors.New("an agent needs a server and a data folder")
	}
	a := &Agent{
		config: config, requests: make(chan struct{}, maxRequests), closed: make(chan struct{}),
		sending: rate.NewLimiter(rate.Limit(config.SendRate), wire.BatchSize+wire.MaxSnapshot),
	}
	_, warnings := config.debuginfod()
	for _, warning := range warnings {
		slog.Warn(warning)
	}
	options, err := config.engineOptions()
	if err != nil {
		return nil, err
	}
	options.Builds.Fetch = a.fetchSource
	options.Deliver = a.deliver
	options.Offer = func() { a.spool.Offer() }
	options.Check = func() { a.spool.State() } // the server is not heard while a disk holds up the spool
	// The engine comes first, since a want of privilege explains a folder that cannot be made.
	if a.engine, err = engine.New(options); err != nil {
		return nil, err
	}
	if a.folder, err = openFolder(config.Data); err == nil {
		// Debug files that a killed agent had downloaded belong to no build now.
		_ = os.RemoveAll(filepath.Join(config.Data, "downloads"))
		a.spool, err = spool.Open(filepath.Join(config.Data, "spool"), config.SpoolBytes)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	a.restoreTallies()
	return a, nil
}

func (a *Agent) deliver(s *probes.Snapshot) bool { return a.spool.Add(s) }

// Run works until ctx ends, and then detaches every probe and hands the server
// its last snapshots and counts. It selects pids beside those of the config.
func (a *Agent) Run(ctx context.Context, pids ...int) error {
	selection, _ := discover.Select(a.config.Select...) // New has checked
	if a.config.Kubernetes {
		// A node's name is in lower case, whatever its host's is.
		node, stop, err := pods.Watch(strings.ToLower(strings.TrimSpace(cmp.Or(a.config.KubernetesNode, a.config.Name))))
		if err != nil {
			return err
		}
		defer stop()
		selection = selection.WithPods(node)
	}
	if err := a.engine.Watch(selection.WithPIDs(pids...)); err != nil {
		return err
	}
	defer followJobControl(a.engine)()
	traps := a.engine.Traps()
	slog.Info("agent started", "name", a.config.Name, "emulated_trap", traps.Emulated, "stepped_trap", traps.Stepped)

	sessions, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	var connecting sync.WaitGroup
	connecting.Go(func() { a.keepConnected(ctx, sessions) })
	<-ctx.Done()
	a.detach()
	defer time.AfterFunc(farewell, hangUp).Stop()
	connecting.Wait()
	return nil
}

func (a *Agent) detach() {
	a.closing.Do(func() {
		a.engine.Close()
		if a.spool != nil {
			a.spool.Flush()
			a.saveTallies()
		}
		close(a.closed)
	})
}

// Close detaches every probe, if Run has not, and unlocks the data folder.
func (a *Agent) Close() {
	a.detach()
	if a.folder != nil {
		a.folder.close()
	}
}

// keepConnected dials until ctx ends. A session that is under way lasts until
// it is over or sessions ends.
func (a *Agent) keepConnected(ctx, sessions context.Context) {
	servers := a.config.Servers
	said := map[string]string{} // the last error of each server
	reconnected := a.whileAlone()
	defer func() { reconnected() }()
	// A fleet starts at different servers, and so spreads over them.
	for turn, failures := rand.N(len(servers)), 0; ctx.Err() == nil; turn++ {
		endpoint := wire.Endpoint{URL: lowerScheme(servers[turn%len(servers)]), Token: a.config.Token, TLS: a.config.TLS}
		conn, err := a.dial(ctx, endpoint)
		if err == nil {
			slog.Info("connected", "server", endpoint.URL)
			reconnected()
			clear(said)
			began := time.Now()
			err = a.serve(sessions, conn, endpoint)
			reconnected = a.whileAlone()
			if time.Since(began) > time.Second {
				failures = 0
			}
		}
		if err != nil && ctx.Err() == nil && said[endpoint.URL] != err.Error() {
			said[endpoint.URL] = err.Error()
			slog.Warn("not connected; trying again", "server", endpoint.URL, "error", err)
		}
		// The wait grows once every server has failed.
		select {
		case <-ctx.Done():
		case <-time.After(wire.Backoff(failures / len(servers))):
		}
		failures++
	}
}

func (a *Agent) dial(ctx context.Context, endpoint wire.Endpoint) (*wire.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var host unix.Utsname
	_ = unix.Uname(&host) // fails only for a bad pointer
	return endpoint.Dial(ctx, wire.Hello{
		Name: a.config.Name, Key: a.folder.key, Labels: a.config.Labels, Version: a.config.Version,
		Kernel: unix.ByteSliceToString(host.Release[:]), Arch: runtime.GOARCH, CPUBudget: a.config.CPUBudget,
	})
}

// whileAlone stands in for the server until stop is called: it ends probes
// that expire, and all of them once DetachAfter has passed.
func (a *Agent) whileAlone() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		for giveUp := time.After(a.config.DetachAfter); ; {
			select {
			case <-ctx.Done():
				return
			case now := <-time.After(time.Second):
				a.engine.Expire(now)
			case <-giveUp:
				a.engine.Apply(wire.Desired{Full: true})
				slog.Warn("no server has answered, so no probe stays attached", "for", a.config.DetachAfter)
				return
			}
		}
	})
	return func() {
		cancel()
		done.Wait()
	}
}
