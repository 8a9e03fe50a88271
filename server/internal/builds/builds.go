// Package builds keeps what the server knows of each executable: its catalog,
// which it gets from an agent once, and any debug file and source that were supplied.
package builds

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/store"
)

const maxServices = 1000 // remembered for one build

type record struct {
	Catalog  string            `json:"catalog,omitempty"`  // the blob
	Services []string          `json:"services,omitempty"` // that have run it
	InPods   []runner          `json:"in_pods,omitempty"`  // those of them that did so in a namespace
	Debug    *probes.DebugFile `json:"debug,omitempty"`
	Source   string            `json:"source,omitempty"` // the blob of its archive
	Seen     time.Time         `json:"seen"`
}

// A runner is a service that runs a build, with its namespace if it has one.
type runner struct {
	Service   string `json:"service"`
	Namespace string `json:"namespace"`
}

// edit returns a copy to change, of a record that may be nil.
func (r *record) edit() *record {
	now := &record{}
	if r != nil {
		*now = *r
	}
	now.Seen = time.Now().UTC()
	return now
}

// Builds is safe for concurrent use.
type Builds struct {
	store    store.Store
	log      *slog.Logger
	fleet    *fleet.Fleet
	hub      *hub.Hub
	records  *mirror.Table[record]
	files    *mirror.Table[file] // debug files, by SHA-256
	untended *mirror.Dirty
	sources  *sources

	loading   singleflight.Group
	unpacking sync.Mutex // one catalog at a time, since its text may take wire.MaxCatalog
	mu        sync.Mutex
	cache     []cached // the most recently used first
	busy      map[chore]bool
	offered   map[chore]bool
}

// New adds its tables to m.
func New(m *mirror.Mirror, f *fleet.Fleet, h *hub.Hub, look SourceLookup) *Builds {
	b := &Builds{
		store: m.Store, log: m.Log, fleet: f, hub: h, untended: mirror.NewDirty(), sources: newSources(look),
		busy: map[chore]bool{}, offered: map[chore]bool{},
	}
	f.OnProcesses = func() { b.untended.Mark("") }
	b.records = mirror.NewTable(m, "builds", func(string, *record, *record) { b.untended.Mark("") })
	b.files = mirror.NewTable[file](m, "debugfiles", nil)
	return b
}

// Ready reports whether a process can be probed.
func (b *Builds) Ready(p *probes.Process) bool { return b.records.Get(p.Build).covers(p) }

func (r *record) covers(p *probes.Process) bool {
	if p.Unavailable != nil || r == nil || r.Catalog == "" {
		return false
	}
	if p.Namespace != "" {
		return slices.Contains(r.InPods, runner{p.Service, p.Namespace}) || len(r.InPods) >= maxServices
	}
	return slices.Contains(r.Services, p.Service) || len(r.Services) >= maxServices
}

// Seen reports whether someone may know of a build: whether they see anything that has run it.
func (b *Builds) Seen(build string, sees fleet.Sees) bool {
	r := b.records.Get(build)
	if everything := sees("", ""); everything || r == nil {
		return everything
	}
	if slices.ContainsFunc(r.InPods, func(in runner) bool { return sees(in.Service, in.Namespace) }) ||
		slices.ContainsFunc(r.Services, func(service string) bool { return sees(service, "") }) {
		return true
	}
	// A record is bounded, and a namespace for each branch would fill it.
	running := b.fleet.Matching(probes.Target{Build: build})
	return slices.ContainsFunc(running, func(p probes.Process) bool { return sees(p.Service, p.Namespace) })
}

// Services lists the services that have run a build.
func (b *Builds) Services(build string) []string {
	if r := b.records.Get(build); r != nil {
		return r.Services
	}
	return nil
}

// chore is background work for a build: to record it, or to offer one agent its debug file or its source.
type chore struct{ build, session, host, debug, source string }

// Run looks after the builds of this server's agents, until ctx ends.
func (b *Builds) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	// Offers are slow, so they have slots of their own and never hold up a catalog.
	slots := map[bool]chan struct{}{false: make(chan struct{}, 16), true: make(chan struct{}, 32)}
	b.untended.Run(ctx, 20*time.Millisecond, time.Minute, func(map[string]struct{}) {
		for c, runners := range b.chores() {
			wg.Go(func() {
				offer := c.session != ""
				slots[offer] <- struct{}{}
				err := b.do(ctx, c, runners)
				<-slots[offer]
				if err != nil && ctx.Err() == nil {
					b.log.Warn("work on a build will be tried again", "build", c.build, "error", err)
					mirror.Sleep(ctx, 2*time.Second)
				}
				b.mu.Lock()
				delete(b.busy, c)
				if offer && err == nil {
					b.offered[c] = true
				}
				b.mu.Unlock()
				b.untended.Mark("")
			})
		}
	})
}

// chores returns what needs doing and is not being done, and marks it busy.
func (b *Builds) chores() map[chore][]runner {
	todo, offered := map[chore][]runner{}, map[chore]bool{}
	yesterday := time.Now().Add(-24 * time.Hour)
	b.mu.Lock()
	defer b.mu.Unlock()
	offer := func(c chore) {
		if b.offered[c] {
			offered[c] = true
		} else if !b.busy[c] {
			todo[c] = nil
		}
	}
	b.fleet.EachLocal(func(session string, p *probes.Process) {
		r := b.records.Get(p.Build)
		if c := (chore{build: p.Build}); !r.covers(p) || r.Seen.Before(yesterday) {
			if who := (runner{p.Service, p.Namespace}); !b.busy[c] && !slices.Contains(todo[c], who) {
				todo[c] = append(todo[c], who)
			}
			return
		}
		if !p.DebugInfo && r.Debug != nil && r.Debug.Refused == "" {
			offer(chore{build: p.Build, session: session, host: p.Host, debug: r.Debug.SHA256})
		}
		if r.Source != "" {
			offer(chore{build: p.Build, session: session, host: p.Host, source: r.Source})
		}
	})
	b.offered = offered
	for c := range todo {
		b.busy[c] = true
	}
	return todo
}

func (b *Builds) do(ctx context.Context, c chore, runners []runner) (err error) {
	if c.debug != "" {
		return b.offer(ctx, c)
	}
	if c.source != "" {
		return b.announceSource(ctx, c)
	}
	var blob string
	if r := b.records.Get(c.build); r == nil || r.Catalog == "" {
		if blob, err = b.fetchCatalog(ctx, c.build); err != nil {
			return err
		}
	}
	return b.records.Update(ctx, c.build, func(old *record) (*record, error) {
		r := old.edit()
		if r.Catalog == "" {
			r.Catalog = blob
		}
		r.Services, r.InPods = slices.Clone(r.Services), slices.Clone(r.InPods)
		for _, who := range runners {
			r.Services = append(r.Services, who.Service)
			if who.Namespace != "" && len(r.InPods) < maxServices && !slices.Contains(r.InPods, who) {
				r.InPods = append(r.InPods, who)
			}
		}
		slices.Sort(r.Services)
		r.Services = slices.Compact(r.Services)
		r.Services = r.Services[:min(len(r.Services), maxServices)]
		return r, nil
	})
}

// A blob's name starts with its time, so that Sweep can spare one whose record is still to come.
func newBlob() string { return strconv.FormatInt(time.Now().Unix(), 10) + "-" + mirror.NewID() }

const uploadTime = time.Hour

// Sweep forgets the builds that have not run since a time, and the blobs that nothing names.
func (b *Builds) Sweep(ctx context.Context, before time.Time) error {
	if err := b.records.Sweep(ctx, func(_ string, r *record) bool { return r.Seen.Before(before) }); err != nil {
		return err
	}
	used := map[string]bool{}
	for _, r := range b.records.All() {
		used[r.Catalog], used[r.Source] = true, true
		if r.Debug != nil && r.Debug.Refused == "" {
			used[r.Debug.SHA256] = true
		}
	}
	if err := b.files.Sweep(ctx, func(sum string, f *file) bool { return !used[sum] && time.Since(f.Time) > uploadTime }); err != nil {
		return err
	}
	for _, f := range b.files.All() {
		used[f.Blob] = true
	}
	blobs, err := b.store.Blobs(ctx)
	for _, blob := range blobs {
		stamp, _, _ := strings.Cut(blob, "-")
		if made, bad := strconv.ParseInt(stamp, 10, 64); bad == nil && !used[blob] && time.Since(time.Unix(made, 0)) > uploadTime {
			err = errors.Join(err, b.store.DeleteBlob(ctx, blob))
		}
	}
	return err
}
