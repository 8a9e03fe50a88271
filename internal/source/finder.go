package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"go/build"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrNotFound wraps every reason why a file has no text to show.
var ErrNotFound = errors.New("no source")

// extensions are those of files that can hold a Go build's code. Others, such
// as a checkout's .env, are not served even if a binary names them.
var extensions = []string{".go", ".s", ".S", ".c", ".h", ".cc", ".cpp", ".y", ".rl"}

// File is a file's text.
type File struct {
	Text    []byte
	Origin  string // where it was found, in words
	Warning string // why it may not be what was built
}

// Roots are where source is looked for.
type Roots struct {
	Dirs               []string         // that the operator gave
	Embedded           map[string]fs.FS // this program's own files, by the import path of their root
	GoRoots, ModCaches []string
}

// Installed returns the roots of this user's Go, with some folders.
func Installed(dirs []string) Roots {
	roots := Roots{Dirs: dirs, GoRoots: []string{build.Default.GOROOT, "/usr/local/go"}}
	if cache := os.Getenv("GOMODCACHE"); cache != "" {
		roots.ModCaches = []string{cache}
	} else if gopath := filepath.SplitList(build.Default.GOPATH); len(gopath) > 0 {
		roots.ModCaches = []string{filepath.Join(gopath[0], "pkg", "mod")}
	}
	return roots
}

// Finder looks for source under its roots. It is safe for concurrent use.
type Finder struct {
	roots Roots

	hashing sync.Mutex
	modules map[string]hashes // by h1 sum
	hashed  int
}

// New returns a Finder, if the folders can be read.
func New(roots Roots) (*Finder, error) {
	roots.Dirs = slices.Clone(roots.Dirs)
	for i, dir := range roots.Dirs {
		abs, err := filepath.Abs(dir)
		if err == nil {
			_, err = os.ReadDir(abs)
		}
		if err != nil {
			return nil, fmt.Errorf("source folder: %w", err)
		}
		roots.Dirs[i] = abs
	}
	return &Finder{roots: roots, modules: map[string]hashes{}}, nil
}

// Lookup finds the files of one build. It is safe for concurrent use.
type Lookup struct {
	finder *Finder
	roots  Roots
	build  Build
	here   *here // nil unless the executable is at hand

	mu       sync.Mutex
	surveyed survey
}

// A survey is what was found under the roots. It is soon made again, so that a later clone or fetch counts.
type survey struct {
	at         time.Time
	checkouts  []checkout
	repository *string // empty if there is none
}

const surveyLife = 2 * time.Second

func (l *Lookup) survey() *survey {
	if time.Since(l.surveyed.at) > surveyLife {
		checkouts := checkoutsIn(l.roots.Dirs)
		l.surveyed = survey{at: time.Now(), checkouts: checkouts}
	}
	return &l.surveyed
}

// Of returns the lookup of a build that is known only by its catalog.
func (f *Finder) Of(b Build) *Lookup { return &Lookup{finder: f, roots: f.roots, build: b} }

// Proven returns a file that is shown to be the build's. The error is a clause that says why not.
func (l *Lookup) Proven(ctx context.Context, file string) (File, error) {
	if !l.build.names(file) || !slices.Contains(extensions, path.Ext(file)) {
		return File{}, errors.New("it is not a source file of the build")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if found, ok := l.embedded(file); ok && l.build.Build == ownHash() {
		return found, nil
	}
	if rel, ok := l.build.standard(file); ok {
		return l.fromGo(rel)
	}
	if dep, ok := l.build.dependency(file); ok {
		if found, err := l.fromModule(dep); !errors.Is(err, errNoSum) {
			return found, err
		}
	}
	if l.here == nil {
		return l.committed(ctx, file)
	}
	if found, ok := l.older(file); ok {
		return found, nil
	}
	found, why := l.committed(ctx, file)
	if why == nil {
		return found, nil
	}
	found, err := l.rebuilt(ctx, file)
	if err != nil && l.build.VCS.Revision != "" && !l.build.VCS.Modified {
		err = fmt.Errorf("%w, and %w", why, err)
	}
	return found, err
}

// Guess returns the likeliest text of a file that has no proof, for a person to read.
func (l *Lookup) Guess(ctx context.Context, file string) (File, error) {
	b := l.build
	if !b.names(file) {
		return File{}, fmt.Errorf("%w: the build has no file %s", ErrNotFound, file)
	}
	if !slices.Contains(extensions, path.Ext(file)) {
		return File{}, fmt.Errorf("%w: %s is not a source file", ErrNotFound, file)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if found, ok := l.embedded(file); ok {
		found.Warning = "The build is of another borescope than the server, so this text may not be what was built."
		return found, nil
	}
	if rel, ok := b.standard(file); ok {
		for _, root := range l.roots.GoRoots {
			if text, err := readWithin(root, "src/"+rel); err == nil {
				const warning = "The build used %s, and the server's GOROOT (%s) is another version or has been edited, " +
					"so lines may have moved."
				return File{text, "GOROOT", fmt.Sprintf(warning, b.toolchain(), versionOf(root))}, nil
			}
		}
		return File{}, fs.ErrNotExist
	}
	if dep, ok := b.dependency(file); ok {
		for _, dir := range l.moduleCopies(dep.module, dep.version) {
			if text, err := readWithin(dir, dep.rel); err == nil {
				return File{
					text, "module cache, " + dep.version,
					"The build has no checksum that this text matches, so it may not be what was built.",
				}, nil
			}
		}
	}
	for _, c := range l.survey().checkouts {
		if found, err := c.guess(ctx, b, file); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return File{}, fs.ErrNotExist
}

// moduleFolders returns the folders that may be the main module's.
func (l *Lookup) moduleFolders() (dirs []string) {
	for _, c := range l.survey().checkouts {
		if c.module == l.build.Module.Path {
			dirs = append(dirs, c.dir)
		}
	}
	if l.here != nil {
		for _, dir := range l.here.folders(l.build, l.roots.Dirs) {
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func (l *Lookup) embedded(file string) (File, bool) {
	for importPath, files := range l.roots.Embedded {
		dir, ours := strings.CutPrefix(importPath, l.build.Module.Path+"/")
		if at := strings.LastIndex(file, "/"+dir+"/"); ours && at >= 0 {
			if text, err := fs.ReadFile(files, file[at+len(dir)+2:]); err == nil {
				return File{Text: text, Origin: "built into borescope"}, true
			}
		}
	}
	return File{}, false
}

// ownHash is the build that this process runs.
var ownHash = sync.OnceValue(func() string {
	self, _ := os.Executable() // then there is no file to open
	sum := sha256.New()
	if file, err := os.Open(self); err == nil {
		_, _ = io.Copy(sum, file) // a part has another hash
		_ = file.Close()
	}
	return hex.EncodeToString(sum.Sum(nil))
})
