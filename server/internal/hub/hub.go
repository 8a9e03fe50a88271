// Package hub holds this server's connections to agents.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/store"
)

const (
	// MaxAgents is how many agents one server takes.
	MaxAgents = 20_000
	maxLabels = 64
	helloTime = 10 * time.Second
)

// Hub is safe for concurrent use.
type Hub struct {
	Store    store.Store
	Log      *slog.Logger
	Access   *access.Access
	Fleet    *fleet.Fleet
	Registry *registry.Registry
	OnStored func(snapshot []byte) // of this server's agents; it must not block
	// Source returns a proven file of a build. Its error is a sentence for the user.
	Source func(ctx context.Context, build, file string) ([]byte, error)

	Statuses atomic.Uint64 // messages received
	Failures atomic.Uint64 // to store batches

	room    room
	open    atomic.Int64
	mu      sync.RWMutex
	links   map[string]*link // by session
	joining sync.Map         // names, between their claim and their first status
}

// Agents lists the names of this server's agents.
func (h *Hub) Agents() (names []string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, l := range h.links {
		names = append(names, l.agent.Name)
	}
	return names
}

// Resend has the agents of a target sent a probe's present form, or its removal.
func (h *Hub) Resend(probe string, target *probes.Target) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, l := range h.links {
		if target.MatchesAgent(&l.agent) {
			l.resend(probe)
		}
	}
}

// Serve talks to an agent until it goes or ctx ends, and closes conn.
func (h *Hub) Serve(ctx context.Context, conn *wire.Conn, caller *access.Caller) {
	ctx, unbind := h.Access.Bind(ctx, caller)
	defer unbind()
	l := newLink(ctx, h, conn)
	defer l.wait()
	defer h.open.Add(-1)
	if err := h.join(l, caller, h.open.Add(1) > MaxAgents); err != nil {
		l.end(err)
		h.Log.Warn("an agent was turned away", "address", caller.Address, "reason", context.Cause(l.ctx))
		return
	}
	h.Log.Debug("an agent connected", "agent", l.agent.Name, "address", caller.Address)
	if l.agent.NeedsUpgrade {
		h.Log.Warn("an agent needs an upgrade, and gets no probes", "agent", l.agent.Name, "version", l.agent.Version)
	}
	l.resend("")
	l.end(l.read())
	h.mu.Lock()
	delete(h.links, l.host.Session())
	h.mu.Unlock()
	h.Fleet.Leave(l.host)
	if ctx.Err() == nil {
		h.Log.Info("an agent disconnected", "agent", l.agent.Name, "reason", context.Cause(l.ctx))
	}
}

func (h *Hub) join(l *link, caller *access.Caller, full bool) error {
	defer time.AfterFunc(helloTime, func() { l.end(fmt.Errorf("no hello and status came within %v", helloTime)) }).Stop()
	m, err := l.conn.Receive()
	if err != nil {
		return err
	}
	if full { // said only now, since closing on an unread hello could lose the reason
		return fmt.Errorf("this server has %d agents, which is its limit", MaxAgents)
	}
	if l.agent, err = introduce(m.Hello); err != nil {
		return err
	}
	if _, busy := h.joining.LoadOrStore(l.agent.Name, nil); busy {
		return fmt.Errorf("another agent is connecting as %q", l.agent.Name)
	}
	defer h.joining.Delete(l.agent.Name)
	session, _ := h.Fleet.Locate(l.agent.Name)
	if err := h.Access.Claim(l.ctx, caller, l.agent.Name, m.Hello.Key, session != ""); err != nil {
		return err
	}
	if err := l.conn.Send(wire.Message{Welcome: &wire.Welcome{Protocol: wire.Protocol}}); err != nil {
		return err
	}
	if m, err = l.conn.Receive(); err != nil {
		return err
	}
	if m.Status == nil {
		return errors.New("an agent must answer welcome with its status")
	}
	// Holding the lock keeps a question from finding the host before its link.
	h.mu.Lock()
	l.host, err = h.Fleet.Join(l.agent, m.Status, func(reason string) { l.end(errors.New(reason)) })
	if err == nil {
		if h.links == nil {
			h.links = map[string]*link{}
		}
		h.links[l.host.Session()] = l
	}
	h.mu.Unlock()
	if err != nil {
		h.Fleet.Leave(l.host)
		return err
	}
	h.Registry.Report(&l.agent, l.host.Session(), m.Status.Tallies)
	return nil
}

func introduce(hello *wire.Hello) (a probes.Agent, err error) {
	switch {
	case hello == nil:
		return a, errors.New("an agent must start with hello")
	case hello.Protocol < 1:
		return a, fmt.Errorf("the agent speaks protocol %d, and this server %d", hello.Protocol, wire.Protocol)
	case !access.GoodName(hello.Name):
		return a, errors.New("an agent's name must be 1 to 253 printable characters")
	case hello.Key == "":
		return a, errors.New("the agent sent no key")
	case len(hello.Labels) > maxLabels:
		return a, fmt.Errorf("an agent may have up to %d labels", maxLabels)
	}
	a = probes.Agent{
		Name: hello.Name, Labels: map[string]string{}, Version: hello.Version, Kernel: hello.Kernel, Arch: hello.Arch,
		CPUBudget: hello.CPUBudget, ConnectedAt: time.Now().UTC(), NeedsUpgrade: hello.Protocol < wire.Protocol,
	}
	for key, value := range hello.Labels {
		if !access.GoodName(key) || value != "" && !access.GoodName(value) {
			return a, errors.New("a label's key and value must each be up to 253 printable characters")
		}
		a.Labels[key] = value
	}
	for _, text := range []*string{&a.Version, &a.Kernel, &a.Arch} {
		fleet.Clip(text)
	}
	return a, nil
}
