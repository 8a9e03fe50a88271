package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
)

// presence is a Host, as the server that holds it tells the others. It counts
// only while that server is in the store's table of servers.
type presence struct {
	Agent   probes.Agent `json:"agent"`
	Session string       `json:"session"`
	Server  string       `json:"server"`
	Status  []byte       `json:"status"` // a wire.Status, as JSON in S2: it is large and repeats itself
}

func (h *Host) packStatus() []byte {
	status := wire.Status{Processes: slices.Collect(maps.Values(h.processes))}
	for key, shared := range h.instances {
		i := shared.Value()
		i.PID = key.pid
		status.Instances = append(status.Instances, i)
	}
	text, _ := json.Marshal(status) // it came as JSON
	return s2.Encode(nil, text)
}

func (f *Fleet) unpackStatus(h *Host, packed []byte) error {
	var status wire.Status
	text, err := s2.Decode(nil, packed)
	if err == nil {
		err = json.Unmarshal(text, &status)
	}
	if err != nil {
		return err
	}
	return f.apply(h, &status)
}

func (f *Fleet) share(name string) {
	if f.self != "" {
		f.unshared.Mark(name)
	}
}

// foreign reports whether p is a live connection to another server.
func (f *Fleet) foreign(p *presence) bool {
	return p != nil && p.Server != f.self && f.servers.Get(p.Server) != nil
}

// supersedes settles which of an agent's two connections stands. Both servers
// compare the same two times, so they agree even if their clocks do not.
func (f *Fleet) supersedes(p *presence, h *Host) bool {
	return f.foreign(p) && p.Agent.ConnectedAt.After(h.agent.ConnectedAt)
}

// refresh brings one host into line with its record.
func (f *Fleet) refresh(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p, h := f.presence.Get(mirror.Key(name)), f.hosts[name]
	switch {
	case h != nil && h.server == "" && !f.supersedes(p, h):
		if p == nil || p.Session != h.session {
			f.share(name)
		}
	case f.foreign(p):
		h = &Host{agent: p.Agent, session: p.Session, server: p.Server}
		f.replace(name, h)
		if err := f.unpackStatus(h, p.Status); err != nil {
			f.log.Warn("what another server says of an agent cannot be read", "agent", name, "error", err)
		}
	default:
		f.replace(name, nil)
	}
}

func (f *Fleet) serverChanged(server string, old, now *struct{}) {
	if old != nil && now != nil {
		return
	}
	for _, p := range f.presence.All() {
		if p.Server == server {
			f.refresh(p.Agent.Name)
		}
	}
}

// Run tells the other servers of this one's agents, until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	f.unshared.Run(ctx, 100*time.Millisecond, time.Hour, func(names map[string]struct{}) {
		var g errgroup.Group
		g.SetLimit(64)
		for name := range names {
			g.Go(func() error {
				err := f.presence.Update(ctx, mirror.Key(name), func(old *presence) (*presence, error) { return f.present(name, old), nil })
				if err != nil {
					f.unshared.Mark(name)
				}
				return err
			})
		}
		if g.Wait() != nil {
			mirror.Sleep(ctx, time.Second)
		}
	})
}

// present returns what a host's record should be.
func (f *Fleet) present(name string, old *presence) *presence {
	f.mu.RLock()
	defer f.mu.RUnlock()
	h := f.hosts[name]
	switch {
	case h != nil && h.server == "" && !f.supersedes(old, h):
		return &presence{Agent: h.agent, Session: h.session, Server: f.self, Status: h.packStatus()}
	case old != nil && old.Server == f.self:
		return nil
	}
	return old
}

// Sweep forgets hosts that have long gone, and the records of servers that have.
func (f *Fleet) Sweep(ctx context.Context) error {
	if err := f.sweepSightings(ctx); err != nil || f.self == "" {
		return err
	}
	return f.presence.Sweep(ctx, func(_ string, p *presence) bool { return p.Server != f.self && !f.foreign(p) })
}
