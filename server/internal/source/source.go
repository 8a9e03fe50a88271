// Package source finds the text of a file that a build names.
//
// A binary is untrusted and can name any path, so a name is only ever looked
// up inside a root: a folder the operator gave, the module cache or GOROOT.
package source

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotFound wraps every reason why a file has no text to show.
var ErrNotFound = errors.New("no source")

// extensions are those of files that can hold a Go build's code. Others, such
// as a checkout's .env, are not served even if a binary names them.
var extensions = []string{".go", ".s", ".S", ".c", ".h", ".cc", ".cpp", ".y", ".rl"}

// Build is what a binary says of where it came from.
type Build struct {
	Module    string // the main module's path
	Revision  string // vcs.revision
	Modified  bool   // vcs.modified
	GoVersion string
	Deps      map[string]string // versions by module path
	Files     []string          // every file that it names
}

// File is a file's text.
type File struct {
	Text    string
	Origin  string // where it was found, in words
	Warning string // why it may not be what was built
}

// Finder looks for source under its roots.
type Finder struct {
	dirs     []string
	embedded map[string]fs.FS
	goroot   string
	modCache string
}

// New returns a Finder of dirs, the module cache, GOROOT, and embedded, which
// holds files by the import path of their root.
func New(dirs []string, embedded map[string]fs.FS) (*Finder, error) {
	f := &Finder{embedded: embedded, goroot: build.Default.GOROOT, modCache: os.Getenv("GOMODCACHE")}
	if gopath := filepath.SplitList(build.Default.GOPATH); f.modCache == "" && len(gopath) > 0 {
		f.modCache = filepath.Join(gopath[0], "pkg", "mod")
	}
	for _, dir := range dirs {
		abs, err := filepath.Abs(dir)
		if err == nil {
			_, err = os.ReadDir(abs)
		}
		if err != nil {
			return nil, fmt.Errorf("source folder: %w", err)
		}
		f.dirs = append(f.dirs, abs)
	}
	return f, nil
}

// Find returns the text of file, which must be one of b.Files.
func (f *Finder) Find(ctx context.Context, b Build, file string) (File, error) {
	if !slices.Contains(b.Files, file) {
		return File{}, fmt.Errorf("%w: the build has no file %s", ErrNotFound, file)
	}
	if !slices.Contains(extensions, path.Ext(file)) {
		return File{}, fmt.Errorf("%w: %s is not a source file", ErrNotFound, file)
	}
	if found, ok := f.fromEmbedded(b, file); ok {
		return found, nil
	}
	if rel, ok := b.standard(file); ok {
		return f.fromGo(b, rel)
	}
	dep, isDep := b.dependency(file)
	if isDep {
		if found, err := f.fromModCache(dep); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	for _, c := range f.checkouts() {
		if found, err := c.find(ctx, b, file); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	if isDep {
		return File{}, fmt.Errorf("%w for %s: run `go mod download %s@%s` as the server's user", ErrNotFound, file, dep.module, dep.version)
	}
	return File{}, fmt.Errorf("%w for %s: start the server with --source and a folder that holds a checkout of it", ErrNotFound, file)
}

func (f *Finder) fromEmbedded(b Build, file string) (File, bool) {
	for importPath, files := range f.embedded {
		dir, ours := strings.CutPrefix(importPath, b.Module+"/")
		if at := strings.LastIndex(file, "/"+dir+"/"); ours && at >= 0 {
			if text, err := fs.ReadFile(files, file[at+len(dir)+2:]); err == nil {
				return File{Text: string(text), Origin: "built into borescope"}, true
			}
		}
	}
	return File{}, false
}
