package builds

import (
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// DownloadDebug gives a stripped build the debug file that fetch writes, if
// that provably belongs to it. If not, the error is a *probes.Refusal.
func (b *Build) DownloadDebug(fetch func(io.Writer) error) error {
	if err := os.MkdirAll(b.cache.options.Downloads, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(b.cache.options.Downloads, b.Hash+"-")
	if err != nil {
		return err
	}
	var adopted bool
	if err = errors.Join(fetch(f), f.Close()); err == nil {
		adopted, err = b.adopt(f.Name(), true)
	}
	if !adopted {
		_ = os.Remove(f.Name())
	}
	return err
}

// adopt proves a debug file and, if the build has no DWARF yet, has its probes compiled again with it.
func (b *Build) adopt(path string, downloaded bool) (bool, error) {
	r, err := b.open()
	if err != nil {
		return false, err
	}
	defer r.release()
	// On a binary of its own, since plans that are running read the other.
	err = Guard(func() error {
		bin, err := gobin.Open(r.file.exe, gobin.Options{CacheDir: b.cache.options.Dir, DebugFile: path})
		if err != nil {
			return err
		}
		return bin.Close()
	})
	if errors.Is(err, gobin.ErrMismatch) {
		return false, &probes.Refusal{Code: probes.Invalid, Detail: err.Error()}
	} else if err != nil {
		return false, err
	}
	c := b.cache
	c.mu.Lock()
	wanted := !b.debugInfo && len(b.files) > 0
	if wanted {
		b.debugFile, b.debugInfo, b.downloaded = path, true, downloaded
		b.retire()
	}
	c.mu.Unlock()
	if wanted {
		slog.Info("a stripped build has gained its debug info", "build", b.Hash, "file", path)
		b.noteAsked()
		c.options.Changed(b)
	}
	return wanted, nil
}

// dropDebug forgets the build's debug file. The cache is locked.
func (b *Build) dropDebug() {
	if b.debugFile == "" {
		return
	}
	if b.downloaded {
		_ = os.Remove(b.debugFile)
	}
	b.debugFile, b.debugInfo = "", false
}
