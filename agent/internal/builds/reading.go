package builds

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/index"
	"github.com/borescope/borescope/internal/look"
	"github.com/borescope/borescope/probes"
)

// A reading is a build while it is open. It lasts while a plan or a caller holds it.
type reading struct {
	build     *Build
	file      *File
	debugFile string
	bin       *gobin.Binary

	frames look.Plans

	indexing sync.Mutex
	catalog  *catalog.Catalog

	// Guarded by the cache.
	holders int
	users   int // calls of use that are under way
	plans   map[planKey]*Plan
	keep    time.Time
	idle    *time.Timer // holds the reading until keep, if set
}

func (r *reading) open() error {
	b := r.build
	b.opening.Lock()
	defer b.opening.Unlock()
	if r.bin != nil {
		return nil
	}
	bin, err := gobin.Open(r.file.exe, gobin.Options{CacheDir: b.cache.options.Dir, DebugFile: r.debugFile})
	if err != nil {
		return err
	}
	if bin.Hash != b.Hash {
		return errors.Join(errors.New("the executable has been overwritten"), bin.Close())
	}
	r.bin = bin
	return nil
}

func (r *reading) use(keep time.Duration, f func(*gobin.Binary, *catalog.Catalog) error) error {
	defer r.warm()()
	defer r.keepFor(keep)
	err := Guard(func() error {
		cat, err := r.index()
		if err != nil {
			return err
		}
		return f(r.bin, cat)
	})
	if errors.Is(err, gobin.ErrMalformed) {
		// No other agent would answer differently, now or later.
		return &probes.Refusal{Code: probes.Invalid, Detail: fmt.Sprintf("build %.12s is damaged: %v", r.build.Hash, err)}
	}
	return err
}

func (r *reading) index() (_ *catalog.Catalog, err error) {
	r.indexing.Lock()
	defer r.indexing.Unlock()
	if r.catalog == nil {
		r.catalog, err = index.Build(r.bin)
	}
	return r.catalog, err
}

func (r *reading) keepFor(d time.Duration) {
	r.build.cache.mu.Lock()
	defer r.build.cache.mu.Unlock()
	if until := time.Now().Add(d); until.After(r.keep) {
		r.keep = until
	}
	if r.idle == nil && r.build.current == r {
		r.holders++
		r.idle = time.AfterFunc(d, r.rest)
	}
}

// rest gives back the memory of a reading that has not been used for a while.
func (r *reading) rest() {
	c := r.build.cache
	c.mu.Lock()
	if wait := time.Until(r.keep); wait > 0 && r.build.current == r {
		r.idle.Reset(wait)
		c.mu.Unlock()
		return
	}
	r.idle = nil
	unused := r.users == 0
	if unused {
		c.warmSetOf(r).remove(r)
	}
	c.mu.Unlock()
	if unused {
		r.cool()
	}
	r.release()
	debug.FreeOSMemory()
}

func (r *reading) release() {
	r.build.cache.mu.Lock()
	defer r.build.cache.mu.Unlock()
	r.releaseLocked()
}

func (r *reading) releaseLocked() {
	if r.holders--; r.holders > 0 {
		return
	}
	if r.build.current == r {
		r.build.current = nil
	}
	r.build.cache.warmSetOf(r).remove(r)
	if r.bin != nil {
		_ = r.bin.Close()
	}
	r.file.readings--
	r.file.closeIfUnused()
}

// Guard runs code that reads a target's bytes. A panic, or a fault in a mapped
// file that has been truncated, fails that call alone.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("reading the executable failed: %v", p)
			slog.Error("recovered from a panic", "error", err, "stack", string(debug.Stack()))
		}
	}()
	return f()
}
