package builds

import (
	"sync"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/wire"
)

type planKey struct {
	probe    string
	revision int
}

// Plan is a probe compiled for a build, shared by its instances. It keeps the
// build open, since decoding reads it.
type Plan struct {
	*plan.Plan

	key     planKey
	reading *reading
	once    sync.Once
	err     error

	// Guarded by the cache.
	holders     int
	lacksSource bool
	arrivals    int // of source, when it was made
}

// Plan compiles a probe, unless it is compiled already. Release the result.
func (b *Build) Plan(probe *wire.Probe) (*Plan, error) {
	if err := probe.Understood(); err != nil { // a plan of the same revision may be at hand
		return nil, err
	}
	r, err := b.open()
	if err != nil {
		return nil, err
	}
	key := planKey{probe.ID, probe.Revision}
	b.cache.mu.Lock()
	p := r.plans[key]
	if p == nil || p.missesSource() {
		p = &Plan{key: key, reading: r, arrivals: b.lacking.arrivals}
		r.plans[key] = p
	}
	p.holders++
	b.cache.mu.Unlock()

	p.once.Do(func() {
		b.compiling <- struct{}{}
		defer func() { <-b.compiling }()
		p.err = r.use(keepAfterProbe, func(bin *gobin.Binary, cat *catalog.Catalog) (err error) {
			p.Plan, err = b.cache.compile(bin, cat, probe, plan.Options{Source: &files{build: b, forPlan: p}, Later: r.later})
			return err
		})
	})
	if p.err != nil {
		p.Release()
		return nil, p.err
	}
	return p, nil
}

// checkPatience leaves the server time to answer whoever waits for a check.
const checkPatience = 5 * time.Second

// Compile plans a probe only to check it.
func (c *Cache) Compile(bin *gobin.Binary, cat *catalog.Catalog, probe *wire.Probe, text source.Files) (*plan.Plan, error) {
	return c.compile(bin, cat, probe, plan.Options{Source: text, Deadline: time.Now().Add(checkPatience)})
}

// later runs planning that a decoder needs. It reads debug info, which must be let go of again.
func (r *reading) later(plan func()) {
	_ = r.use(keepAfterProbe, func(*gobin.Binary, *catalog.Catalog) error { // the planner knows if it has not run
		plan()
		return nil
	})
}

// compile is the one way that a probe is compiled, dry or not.
func (c *Cache) compile(bin *gobin.Binary, cat *catalog.Catalog, probe *wire.Probe, o plan.Options) (*plan.Plan, error) {
	if err := probe.Understood(); err != nil {
		return nil, err
	}
	o.Anchor, o.Redact, o.Display, o.Modules = probe.Anchor, c.options.Redact, c.options.Display, &c.modules
	return plan.Compile(bin, cat, probe.Spec, o)
}

// Release undoes one call of Build.Plan.
func (p *Plan) Release() {
	c := p.reading.build.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.holders--; p.holders == 0 && p.reading.plans[p.key] == p {
		delete(p.reading.plans, p.key)
	}
	p.reading.releaseLocked()
}

// Stale reports whether the probe should be compiled again: the build has
// gained debug info or source, or the file that the plan reads has been overwritten.
func (p *Plan) Stale() bool {
	b := p.reading.build
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	return p.reading.file.overwritten || p.reading.debugFile != b.debugFile || p.missesSource()
}

// missesSource reports whether source has come since a plan did without some. The cache is locked.
func (p *Plan) missesSource() bool {
	return p.lacksSource && p.arrivals != p.reading.build.lacking.arrivals
}
