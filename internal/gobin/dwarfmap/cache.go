package dwarfmap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/osfile"
)

const (
	wholeSuffix   = ".dwarf"
	partialSuffix = ".partial"
)

// Cache keeps one build's inflated debug info. Any number of caches and
// processes may share a folder. A file gets its name only once it is whole and
// on disk, so a crash leaves nothing that would be read.
type Cache struct {
	Dir   string // if empty, or if it cannot be written, the file is a nameless one that lasts until Close
	Limit int64  // bytes in Dir; the least recently loaded files go first, never the newest
	Key   string // names the contents

	nameless *os.File
	saving   sync.WaitGroup
}

// Load maps the debug info, inflating it from m if it is not yet kept. valid
// says whether what was read from m may be kept.
func (c *Cache) Load(m *image.Image, valid func(*Data) error) (*Data, error) {
	c.saving.Wait()
	if c.nameless != nil {
		return open(c.nameless)
	}
	path := filepath.Join(c.Dir, c.Key+wholeSuffix)
	if c.Dir != "" {
		if d, err := openPath(path); err == nil {
			return d, nil
		}
	}
	f, named, err := c.create()
	if err != nil {
		return nil, fmt.Errorf("making room for debug info: %w", err)
	}
	var d *Data
	err = image.Guard(func() (err error) {
		if err = write(f, m); err != nil {
			return err
		}
		if d, err = open(f); err != nil {
			return err
		}
		return valid(d)
	})
	switch {
	case err != nil:
		if d != nil {
			d.Close()
		}
		if named {
			_ = os.Remove(f.Name()) // or else the next sweep does
		}
		return nil, errors.Join(err, f.Close())
	case named:
		c.saving.Go(func() { c.save(f, path) }) // the first probe need not wait for the disk
	default:
		c.nameless = f
	}
	return d, nil
}

func openPath(path string) (*Data, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	_ = os.Chtimes(path, time.Time{}, time.Now()) // only the order of eviction depends on it
	return open(f)
}

func (c *Cache) create() (f *os.File, named bool, err error) {
	if c.Dir != "" && os.MkdirAll(c.Dir, 0o700) == nil {
		if f, err := os.CreateTemp(c.Dir, "*"+partialSuffix); err == nil {
			osfile.Hold(f) // tells a sweep that its writer lives
			return f, true, nil
		}
	}
	f, err = osfile.Scratch()
	return f, false, err
}

// save names a whole file. If it cannot, the next Load inflates again.
func (c *Cache) save(f *os.File, path string) {
	defer f.Close()
	if f.Sync() != nil || os.Rename(f.Name(), path) != nil {
		_ = os.Remove(f.Name())
	}
	c.sweep(filepath.Base(path))
}

// sweep removes what crashes left, and the oldest files over the limit.
// Whoever has one of them mapped keeps it.
func (c *Cache) sweep(keep string) {
	entries, _ := os.ReadDir(c.Dir)
	var files []os.FileInfo
	var total int64
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), partialSuffix) {
			removeAbandoned(filepath.Join(c.Dir, e.Name()))
		} else if info, err := e.Info(); err == nil && strings.HasSuffix(e.Name(), wholeSuffix) {
			files, total = append(files, info), total+info.Size()
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range files {
		if total > c.Limit && info.Name() != keep && os.Remove(filepath.Join(c.Dir, info.Name())) == nil {
			total -= info.Size()
		}
	}
}

func removeAbandoned(path string) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	defer f.Close()
	if osfile.Abandoned(f) {
		_ = os.Remove(path)
	}
}

// Close waits until the file is saved, or drops a nameless one.
func (c *Cache) Close() error {
	c.saving.Wait()
	if c.nameless == nil {
		return nil
	}
	return c.nameless.Close()
}
