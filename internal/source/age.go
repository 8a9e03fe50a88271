package source

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An executable's own time does not say when it was built: a copy that was made
// after an edit is newer than the edit. The go command's cache does. It records
// when package main was compiled, which follows every other package, and when
// that was last linked.

const (
	// buildTime is the longest that a build is taken to last. The compiler may
	// have read a file that long before package main, and so before an edit.
	buildTime = 30 * time.Minute
	// finishTime allows for the go command's moving its output, and for a strip or an install right after.
	finishTime = time.Minute
	// clockTick is how far the clock of files' times can lag.
	clockTick = 20 * time.Millisecond
)

// A window holds the moment at which an executable was linked.
type window struct {
	// earliest is zero unless the executable is what this user's go command wrote.
	earliest, latest time.Time
	// cached says that this user's go command linked its package main before the executable was written.
	cached bool
}

// chooseCache prefers the cache that has the build's package main.
func (h *here) chooseCache() {
	for _, h.goCache = range h.user.goCaches {
		if h.entry(mainAction(h.BuildID)) != nil {
			return
		}
	}
	if len(h.user.goCaches) > 0 {
		h.goCache = h.user.goCaches[0]
	}
}

func (h *here) linkWindow() window {
	w := window{latest: h.Modified}
	main := h.entry(mainAction(h.BuildID))
	if main == nil {
		return w
	}
	// The linker's messages are kept under a key that is derived from package main's.
	key := sha256.Sum256(slices.Concat([]byte("subkey:"), main, []byte("link-stdout")))
	compiled, linked := h.timeOf(main), h.timeOf(key[:])
	if compiled.IsZero() || linked.IsZero() || compiled.After(h.Modified) {
		return w
	}
	w.cached = true
	if linked.Before(h.Modified) { // or else a later build had the same package main
		w.latest = linked
	}
	if h.Modified.Sub(linked) < finishTime {
		w.earliest = compiled
	}
	return w
}

// mainAction returns the part of the build ID that hashes the inputs of package main.
func mainAction(buildID string) string {
	if parts := strings.Split(buildID, "/"); len(parts) == 4 {
		return parts[1]
	}
	return ""
}

// entry returns the ID of an action in the go command's cache, from the start of it that a build ID has.
func (h *here) entry(action string) []byte {
	start, err := base64.RawURLEncoding.DecodeString(action)
	if err != nil || len(start) == 0 {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(h.goCache, hex.EncodeToString(start[:1]))) // it may have none
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), "-a"); ok && strings.HasPrefix(name, hex.EncodeToString(start)) {
			id, _ := hex.DecodeString(name) // what is not one has no time
			return id
		}
	}
	return nil
}

// timeOf returns when the go command last ran an action, or zero.
func (h *here) timeOf(id []byte) time.Time {
	text, _ := readWithin(h.goCache, fmt.Sprintf("%.1x/%[1]x-a", id)) // it then does not parse
	var input, output string
	var size, nanoseconds int64
	if _, err := fmt.Sscanf(string(text), "v1 %s %s %d %d", &input, &output, &size, &nanoseconds); err != nil {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

// older proves a file at the very path that the compiler read, by its having
// been as it is, and where it is, since before the build.
func (l *Lookup) older(file string) (File, bool) {
	if !filepath.IsAbs(file) || l.here.link.earliest.IsZero() {
		return File{}, false
	}
	since := l.here.link.earliest.Add(-buildTime)
	text, target, err := readLinked(file)
	if err != nil || !unchanged(target, since) || !unmoved(file, since) || !unmoved(target, since) {
		return File{}, false
	}
	return File{Text: text, Origin: filepath.Dir(file)}, true
}

// readLinked reads a file, and returns its path without symbolic links.
func readLinked(file string) (text []byte, target string, err error) {
	if target, err = filepath.EvalSymlinks(file); err != nil {
		return nil, "", err
	}
	text, err = readWithin(filepath.Dir(target), filepath.Base(target))
	return text, target, err
}

// unchanged goes by the time of a file's last change of status, which no tool can set.
func unchanged(name string, since time.Time) bool {
	info, err := statusOf(name)
	return err == nil && info.changed.Before(since.Add(-clockTick))
}

// unmoved reports whether a path has led to the same file since a time. A move
// changes the status both of what is moved and of the folder that it goes to.
func unmoved(file string, since time.Time) bool {
	for name := range upFrom(file) {
		if folder := filepath.Dir(name); folder != name && !unchanged(name, since) && !unchanged(folder, since) {
			return false
		}
	}
	return true
}

// status is that of a file, or of a link itself.
type status struct {
	owner   int
	changed time.Time
}
