package builds

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/debugfind"
)

// A release pipeline may publish a debug file after the deploy, so the search
// goes on while the build runs, at waits that double up to these.
const (
	searchDirsEvery = 30 * time.Second
	askServersEvery = 30 * time.Minute
)

// search looks for a stripped build's debug file until the build has gone. It
// returns after a first look in the folders, so that a file that is there
// counts from the first probe on.
func (c *Cache) search(ctx context.Context, b *Build, ids gobin.IDs, exePath string) {
	repeat := func(first, longest time.Duration, try func()) {
		c.searches.Go(func() {
			for wait := first; ctx.Err() == nil; wait = min(2*wait, longest) {
				if !b.DebugInfo() {
					try()
				}
				select {
				case <-ctx.Done():
				case <-time.After(wait):
				}
			}
		})
	}
	if paths := debugfind.Candidates(ids, exePath, c.options.DebugDirs); len(paths) > 0 {
		tried := map[string]os.FileInfo{}
		b.tryFiles(paths, tried)
		repeat(time.Second, searchDirsEvery, func() { b.tryFiles(paths, tried) })
	}
	if settings := c.options.Debuginfod; len(settings.URLs) > 0 {
		repeat(time.Minute, askServersEvery, func() {
			b.tryServers(ctx, ids, settings)
			b.noteAsked()
		})
	}
}

// Asked is closed once debuginfod has first answered or stalled, or need no longer be asked.
func (b *Build) Asked() <-chan struct{} { return b.asked.Done() }

// tryFiles tries each file that is new or has changed since it was last tried.
func (b *Build) tryFiles(paths []string, tried map[string]os.FileInfo) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			delete(tried, path)
			continue
		}
		if old := tried[path]; old != nil && os.SameFile(old, info) && old.Size() == info.Size() && old.ModTime().Equal(info.ModTime()) {
			continue
		}
		if _, err = b.adopt(path, false); err == nil {
			return
		}
		tried[path] = info
		slog.Warn("a debug file was not used", "build", b.Hash, "file", path, "reason", err)
	}
}

func (b *Build) tryServers(ctx context.Context, ids gobin.IDs, settings debugfind.Settings) {
	search := &debugfind.Search{
		Settings: settings,
		Save: func(file io.Reader) error {
			return b.DownloadDebug(func(to io.Writer) error {
				_, err := io.Copy(to, file)
				return err
			})
		},
		Stalled: func() {
			slog.Warn("debuginfod is slow; the build has no debug info until it answers", "build", b.Hash)
			b.noteAsked()
		},
	}
	err := search.Run(ctx, ids)
	if err != nil && ctx.Err() == nil && !errors.Is(err, debugfind.ErrNotFound) {
		slog.Warn("debuginfod gave no debug file", "build", b.Hash, "reason", err)
	}
}
