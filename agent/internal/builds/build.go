package builds

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/wire"
)

// How long a build's catalog and debug info stay in memory after use. Someone
// who has placed one probe will place another; the server asks only once.
const (
	keepAfterProbe  = 2 * time.Minute
	keepAfterUpload = 3 * time.Second
)

// A server may send thousands of probes at once.
const maxCompiling = 4

// Build is an executable's contents, of which there may be many copies.
type Build struct {
	Hash, GoVersion string

	cache          *Cache
	size           int64
	opening        sync.Mutex
	compiling      chan struct{}   // a slot for each plan that is being made
	running        context.Context // until its last process has ended
	asked          context.Context
	end, noteAsked context.CancelFunc
	here           atomic.Pointer[source.Lookup]

	// Guarded by the cache.
	lacking    lacking
	files      map[*File]struct{}
	current    *reading
	debugFile  string
	debugInfo  bool
	downloaded bool // the debug file is ours to remove
}

// DebugInfo reports whether the build has DWARF, its own or from a debug file.
func (b *Build) DebugInfo() bool {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	return b.debugInfo
}

// Use calls f with the open build, which f must not keep.
func (b *Build) Use(f func(*gobin.Binary, *catalog.Catalog) error) error {
	return b.use(keepAfterProbe, f)
}

// PackedCatalog returns the catalog for the server.
func (b *Build) PackedCatalog() (packed []byte, err error) {
	defer b.cache.lane(b.size)()
	err = b.use(keepAfterUpload, func(_ *gobin.Binary, cat *catalog.Catalog) error {
		packed, err = wire.Pack(cat)
		return err
	})
	return packed, err
}

func (b *Build) use(keep time.Duration, f func(*gobin.Binary, *catalog.Catalog) error) error {
	r, err := b.open()
	if err != nil {
		return err
	}
	defer r.release()
	return r.use(keep, f)
}

// hold returns the current reading, or else a new one that is not open yet.
func (b *Build) hold() *reading {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	if b.current != nil {
		b.current.holders++
		return b.current
	}
	for f := range b.files {
		return b.newReading(f)
	}
	return nil
}

func (b *Build) newReading(f *File) *reading {
	f.readings++
	b.current = &reading{build: b, file: f, debugFile: b.debugFile, holders: 1, plans: map[planKey]*Plan{}}
	return b.current
}

func (b *Build) open() (*reading, error) {
	r := b.hold()
	if r == nil {
		return nil, errors.New("no process runs this build any more")
	}
	err := Guard(r.open)
	if err == nil {
		return r, nil
	}
	r.release()
	if r.debugFile == "" {
		return nil, err
	}
	slog.Warn("a debug file can no longer be used", "build", b.Hash, "error", err)
	b.cache.mu.Lock()
	if b.debugFile == r.debugFile {
		b.dropDebug()
		b.retire()
	}
	b.cache.mu.Unlock()
	b.cache.options.Changed(b)
	return b.open()
}

// retire leaves the current reading to those who hold it. The cache is locked.
func (b *Build) retire() {
	r := b.current
	b.current = nil
	if r != nil && r.idle != nil && r.idle.Stop() {
		r.idle = nil
		r.releaseLocked()
	}
}
