package builds

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/problem"
)

// maxCached bounds the functions of the catalogs that are in memory, beyond the last one used.
const maxCached = 1_000_000

type cached struct {
	build   string
	catalog *catalog.Catalog
}

func (b *Builds) fetchCatalog(ctx context.Context, build string) (blob string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*hub.AskTime)
	defer cancel()
	// Each server fetches from its own agents: a catalog is too large for a message between two.
	hosts := slices.DeleteFunc(b.fleet.Running(build), func(host string) bool {
		_, server := b.fleet.Locate(host)
		return server != ""
	})
	reply, err := b.hub.Ask(ctx, hosts, wire.Request{Build: build, Catalog: true})
	if err != nil {
		return "", err
	}
	if reply.Refusal != nil {
		return "", reply.Refusal
	}
	if _, err := b.unpack(build, reply.Catalog); err != nil {
		return "", err
	}
	blob = newBlob()
	return blob, b.store.PutBlob(ctx, blob, bytes.NewReader(reply.Catalog))
}

func (b *Builds) unpack(build string, packed []byte) (*catalog.Catalog, error) {
	b.unpacking.Lock()
	defer b.unpacking.Unlock()
	c := &catalog.Catalog{}
	if err := wire.Unpack(packed, c); err != nil {
		return nil, fmt.Errorf("read the catalog of %s: %w", build, err)
	}
	if c.Build != build {
		return nil, fmt.Errorf("the catalog of %s says that it is of %.64q", build, c.Build)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cache = slices.Insert(b.cache, 0, cached{build, c})
	for i, functions := 1, 0; i < len(b.cache); i++ {
		if functions += b.cache[i].catalog.Len() + 1000; functions > maxCached {
			b.cache = slices.Delete(b.cache, i, len(b.cache))
		}
	}
	return c, nil
}

func (b *Builds) fromCache(build string) *catalog.Catalog {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.cache, func(c cached) bool { return c.build == build })
	if i < 0 {
		return nil
	}
	hit := b.cache[i]
	copy(b.cache[1:], b.cache[:i])
	b.cache[0] = hit
	return hit.catalog
}

// Catalog returns a build's catalog, and waits for one that is on its way.
func (b *Builds) Catalog(ctx context.Context, build string) (*catalog.Catalog, error) {
	if c := b.fromCache(build); c != nil {
		return c, nil
	}
	ctx, cancel := context.WithTimeout(ctx, hub.AskTime)
	defer cancel()
	r := b.records.Get(build)
	for ; r == nil || r.Catalog == ""; r = b.records.Get(build) {
		if len(b.fleet.Running(build)) == 0 {
			return nil, Missing(build)
		}
		if !mirror.Sleep(ctx, 20*time.Millisecond) {
			return nil, problem.NoAgent("no agent has sent the catalog of the build %.12s yet", build)
		}
	}
	c, err, _ := b.loading.Do(build, func() (any, error) {
		var packed bytes.Buffer
		if err := b.store.ReadBlob(context.WithoutCancel(ctx), r.Catalog, &packed); err != nil {
			return nil, err
		}
		return b.unpack(build, packed.Bytes())
	})
	if err != nil {
		return nil, err
	}
	return c.(*catalog.Catalog), nil
}

// Missing is the error for a build that is not known.
func Missing(build string) error {
	return problem.NotFound("there is no build %.64q; the list of processes has those that run", build)
}

// Ask puts a request to an agent that runs its build. A refusal is an error.
func (b *Builds) Ask(ctx context.Context, req wire.Request) (*wire.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, hub.AskTime)
	defer cancel()
	reply, err := b.hub.Ask(ctx, b.fleet.Running(req.Build), req)
	if err == nil && reply.Refusal != nil {
		return nil, reply.Refusal
	}
	return reply, err
}

func notABuild(text string) error {
	return problem.NotFound("%.80q is not a build: that is the executable's SHA-256, as 64 hex digits", text)
}
