package source

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"
)

// maxShown is the size of the largest file that is read at all.
const maxShown = 16 << 20

var errTooLarge = fmt.Errorf("%w: the file is over %d MiB", ErrNotFound, maxShown>>20)

// installTime is how much later than its VERSION file a toolchain's others may have been written.
const installTime = 5 * time.Minute

// goroots returns the folders that hold the build's version of Go.
func (l *Lookup) goroots() (found []string) {
	version := l.build.toolchain()
	all := l.roots.GoRoots
	for _, cache := range l.roots.ModCaches {
		toolchain := "toolchain@v0.0.1-" + path.Base(version) + "." + runtime.GOOS + "-" + runtime.GOARCH
		all = append(all[:len(all):len(all)], filepath.Join(cache, "golang.org", toolchain))
	}
	for _, root := range all {
		if versionOf(root) == version {
			found = append(found, root)
		}
	}
	return found
}

func versionOf(goroot string) string {
	stamp, _ := readWithin(goroot, "VERSION")
	version, _, _ := strings.Cut(string(stamp), "\n")
	return strings.TrimSpace(version)
}

// fromGo proves a file of the standard library by the version of its toolchain.
func (l *Lookup) fromGo(rel string) (File, error) {
	why := fmt.Errorf("%s is not installed", l.build.toolchain())
	for _, root := range l.goroots() {
		text, err := readWithin(root, "src/"+rel)
		if err != nil {
			continue
		}
		file, errFile := os.Stat(filepath.Join(root, "src", rel))
		stamp, errStamp := os.Stat(filepath.Join(root, "VERSION"))
		if errFile == nil && errStamp == nil && file.ModTime().Sub(stamp.ModTime()) <= installTime {
			return File{Text: text, Origin: "GOROOT"}, nil
		}
		why = fmt.Errorf("it has been edited since Go was installed in %s", root)
	}
	return File{}, why
}

// fromModule proves a file by its module's sum.
func (l *Lookup) fromModule(file moduleFile) (File, error) {
	m, _ := l.build.module(file.module)
	if m.Replace != nil {
		m = *m.Replace
	}
	if m.Sum == "" {
		return File{}, errNoSum
	}
	why := fmt.Errorf("%s@%s is not in the module cache", m.Path, m.Version)
	for _, dir := range l.moduleCopies(m.Path, m.Version) {
		text, err := readWithin(dir, file.rel)
		if err != nil {
			continue
		}
		if l.finder.hashesOf(dir, m.Path+"@"+m.Version, m.Sum)[file.rel] == sha256.Sum256(text) {
			return File{Text: text, Origin: "module cache, " + m.Version}, nil
		}
		why = fmt.Errorf("%s does not have the build's checksum", dir)
	}
	return File{}, why
}

var errNoSum = errors.New("the build has no checksum of its module")

// moduleCopies returns where the module caches would have a module.
func (l *Lookup) moduleCopies(name, version string) (dirs []string) {
	name, errName := module.EscapePath(name)
	version, errVersion := module.EscapeVersion(version)
	if errName != nil || errVersion != nil {
		return nil
	}
	for _, cache := range l.roots.ModCaches {
		dirs = append(dirs, filepath.Join(cache, name+"@"+version))
	}
	return dirs
}

const (
	maxModule        = 500 << 20 // as for the go command
	maxHashesInCache = 200_000
)

type hashes map[string][sha256.Size]byte

// hashesOf returns the hashes of a module's files, if together they make its sum.
// Each later read is checked against them, so an edit since is caught as well.
func (f *Finder) hashesOf(dir, prefix, sum string) hashes {
	f.hashing.Lock()
	defer f.hashing.Unlock()
	if known := f.modules[sum]; known != nil {
		return known
	}
	names, err := dirhash.DirFiles(dir, prefix)
	if err != nil {
		return nil
	}
	found, left := hashes{}, int64(maxModule)
	got, err := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
		rel := strings.TrimPrefix(name, prefix+"/")
		file, info, err := openWithin(dir, rel)
		if err != nil {
			return nil, err
		}
		if left -= info.Size(); left < 0 {
			return nil, errors.Join(errTooLarge, file.Close())
		}
		if info.Size() > maxShown {
			return file, nil
		}
		defer func() { _ = file.Close() }()
		text, err := readBounded(file)
		found[rel] = sha256.Sum256(text)
		return io.NopCloser(bytes.NewReader(text)), err
	})
	if err != nil || got != sum {
		return nil
	}
	if f.hashed += len(found); f.hashed > maxHashesInCache {
		clear(f.modules)
		f.hashed = len(found)
	}
	f.modules[sum] = found
	return found
}

// openWithin opens a regular file under dir. Whatever leads out of dir, by
// dots or by a symbolic link, does not exist.
func openWithin(dir, rel string) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, fs.ErrNotExist
	}
	defer func() { _ = root.Close() }()
	info, err := fs.Stat(root.FS(), rel)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, fs.ErrNotExist
	}
	file, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	return file, info, nil
}

func readWithin(dir, rel string) ([]byte, error) {
	file, _, err := openWithin(dir, rel)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readBounded(file)
}

func readBounded(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxShown+1))
	if len(text) > maxShown {
		return nil, errTooLarge
	}
	return text, err
}
