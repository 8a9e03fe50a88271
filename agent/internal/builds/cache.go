// Package builds reads each executable once, however many processes run it,
// and compiles each probe once for it. A build that nobody asks about holds
// nothing but its hash and an open file.
package builds

import (
	"context"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/debugfind"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/source"
)

// Options configure a Cache.
type Options struct {
	Dir       string // for inflated debug info
	Downloads string // for debug files from the network, each kept while its build runs
	Redact    *redact.Rules
	Display   []*goruntime.Known
	// DebugDirs and the Debuginfod servers are searched for the debug files of stripped builds.
	DebugDirs  []string
	Debuginfod debugfind.Settings
	// Fetch gets a proven source file for the planner. Finder is for SourceHere.
	Fetch  func(ctx context.Context, build, file string) ([]byte, error)
	Finder *source.Finder

	// Changed is called when plans have gone stale, or a file has been overwritten.
	Changed func(*Build)
	// Closed is called when anyone closes a Go executable, as an exit or an exec does.
	Closed func(*File)
}

// Cache is the builds of the running processes. It is safe for concurrent use.
type Cache struct {
	modules  plan.Modules
	options  Options
	watcher  *watcher
	searches sync.WaitGroup
	texts    source.Cache[[]byte] // source, by build and name

	// Slow reading that no probe waits for goes through a lane, to bound its
	// memory. Small files have their own, so that they never wait for a huge one.
	small, large chan struct{}

	mu     sync.Mutex // also guards the fields of files, builds and readings that say so
	files  map[fileID]*File
	builds map[string]*Build

	warmSmall, warmLarge warmSet
}

const largeFile = 48 << 20

// A fileID tells files apart without reading them. An inode's number can be
// reused, but not with the same change time.
type fileID struct {
	dev, ino uint64
	size     int64
	changed  unix.Timespec
}

// File is an executable that processes run.
type File struct {
	Build *Build // nil if Err is set
	Err   error  // gobin.ErrNotGo, or why it cannot be probed

	id      fileID
	path    string // as the first process to run it sees it
	exe     *os.File
	once    sync.Once
	unwatch func()

	// Guarded by the cache.
	processes, readings int
	overwritten         bool
}

// New returns an empty cache.
func New(o Options) (*Cache, error) {
	w, err := newWatcher()
	if err != nil {
		return nil, err
	}
	c := &Cache{
		options: o, watcher: w, files: map[fileID]*File{}, builds: map[string]*Build{},
		small: make(chan struct{}, 2), large: make(chan struct{}, 1),
	}
	c.texts.Limit = maxCachedSource
	c.warmSmall = warmSet{limit: maxWarmSmall, changed: sync.NewCond(&c.mu)}
	c.warmLarge = warmSet{limit: maxWarmLarge, changed: sync.NewCond(&c.mu)}
	return c, nil
}

// Close ends the cache, once every file has been released.
func (c *Cache) Close() {
	c.searches.Wait()
	c.watcher.close()
}

func (c *Cache) lane(size int64) (leave func()) {
	lane := c.small
	if size >= largeFile {
		lane = c.large
	}
	lane <- struct{}{}
	return func() { <-lane }
}

// Acquire identifies a process's executable, which takes a while for the first
// process to run it. Release the file when the process ends, whatever its Err.
func (c *Cache) Acquire(exe *os.File, path string) *File {
	var st unix.Stat_t
	if err := unix.Fstat(int(exe.Fd()), &st); err != nil {
		return &File{Err: err, processes: 1}
	}
	id := fileID{uint64(st.Dev), st.Ino, st.Size, st.Ctim} //nolint:unconvert // narrower on some ports
	c.mu.Lock()
	f := c.files[id]
	if f == nil {
		f = &File{id: id, path: path}
		c.files[id] = f
	}
	f.processes++
	c.mu.Unlock()
	f.once.Do(func() {
		if f.Err = c.identify(f, exe); f.Err != nil && f.unwatch != nil {
			f.unwatch() // a shell's file is closed all day long
			f.unwatch = nil
		}
	})
	return f
}

func (c *Cache) identify(f *File, exe *os.File) (err error) {
	fd, err := unix.FcntlInt(exe.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	f.exe = os.NewFile(uintptr(fd), exe.Name())
	f.unwatch, err = c.watcher.watch(f.exe, func(written bool) {
		if written {
			c.overwritten(f)
		} else {
			c.options.Closed(f)
		}
	})
	if err != nil {
		return err
	}
	defer c.lane(f.id.size)()
	return Guard(func() error {
		bin, err := gobin.Open(f.exe, gobin.Options{CacheDir: c.options.Dir})
		if err != nil {
			return err
		}
		if r := c.file(f, bin); r != nil {
			// The server is about to ask for a new build's catalog.
			r.keepFor(keepAfterUpload)
			defer r.release()
			if !bin.HasDWARF() {
				c.search(r.build.running, r.build, bin.IDs(), f.path)
			}
			return nil
		}
		return bin.Close()
	})
}

// file puts f under its build. For a new build, it returns bin as the first reading.
func (c *Cache) file(f *File, bin *gobin.Binary) (first *reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.builds[bin.Hash]
	if b == nil {
		b = &Build{
			Hash: bin.Hash, GoVersion: bin.GoVersion, cache: c, size: f.id.size, debugInfo: bin.HasDWARF(), files: map[*File]struct{}{},
		}
		b.running, b.end = context.WithCancel(context.Background())
		b.asked, b.noteAsked = context.WithCancel(b.running)
		b.compiling = make(chan struct{}, maxCompiling)
		c.builds[b.Hash] = b
		first = b.newReading(f)
		first.bin = bin
	}
	f.Build, b.files[f] = b, struct{}{}
	if f.overwritten {
		c.withdraw(f)
	}
	return first
}

// Release undoes one Acquire.
func (c *Cache) Release(f *File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.processes--; f.processes == 0 {
		c.withdraw(f)
		f.closeIfUnused()
	}
}

// withdraw stops new use of a file. An open file would keep a container's
// root from being unmounted, so later readings move to another copy.
func (c *Cache) withdraw(f *File) {
	if c.files[f.id] == f {
		delete(c.files, f.id)
	}
	b := f.Build
	if b == nil {
		return
	}
	delete(b.files, f)
	if b.current != nil && b.current.file == f {
		b.retire()
	}
	if len(b.files) == 0 && c.builds[b.Hash] == b {
		delete(c.builds, b.Hash)
		b.dropDebug()
		b.end()
	}
}

func (f *File) closeIfUnused() {
	if f.processes+f.readings > 0 || f.exe == nil {
		return
	}
	if f.unwatch != nil {
		f.unwatch()
	}
	_ = f.exe.Close()
	f.exe = nil
}

func (c *Cache) overwritten(f *File) {
	c.mu.Lock()
	first, b := !f.overwritten, f.Build
	f.overwritten = true
	c.withdraw(f)
	c.mu.Unlock()
	if first && b != nil {
		c.options.Changed(b)
	}
}

// Overwritten reports whether the file no longer holds its build.
func (c *Cache) Overwritten(f *File) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return f.overwritten
}

// Find returns the running build with this hash.
func (c *Cache) Find(hash string) (*Build, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.builds[hash]; b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("no process here runs build %.12s", hash)
}
