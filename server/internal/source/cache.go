package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"

	"golang.org/x/mod/module"
)

// maxFile is the size of the largest file that is served.
const maxFile = 16 << 20

var errTooLarge = fmt.Errorf("%w: the file is over %d MiB", ErrNotFound, maxFile>>20)

// fromGo reads a file of the standard library, from the build's own toolchain
// if the go command has downloaded it.
func (f *Finder) fromGo(b Build, rel string) (File, error) {
	version, _, _ := strings.Cut(b.GoVersion, " ") // experiments follow
	version, _, _ = strings.Cut(version, "-X:")
	toolchain := moduleFile{"golang.org/toolchain", "v0.0.1-" + version + "." + runtime.GOOS + "-" + runtime.GOARCH, "src/" + rel}
	if found, err := f.fromModCache(toolchain); err == nil {
		return found, nil
	}
	text, err := readWithin(f.goroot, "src/"+rel)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("%w for %s: set the server's GOROOT to an installation of %s", ErrNotFound, rel, version)
	}
	found := File{Text: text, Origin: "GOROOT"}
	stamp, _ := readWithin(f.goroot, "VERSION")
	if have, _, _ := strings.Cut(stamp, "\n"); have != version {
		found.Warning = fmt.Sprintf("The build used %s and the server's GOROOT is another version (%s), so lines may have moved.", version, have)
	}
	return found, err
}

func (f *Finder) fromModCache(file moduleFile) (File, error) {
	dir, errPath := module.EscapePath(file.module)
	version, errVersion := module.EscapeVersion(file.version)
	if errPath != nil || errVersion != nil || !fs.ValidPath(file.rel) {
		return File{}, fs.ErrNotExist
	}
	text, err := readWithin(f.modCache, path.Join(dir+"@"+version, file.rel))
	return File{Text: text, Origin: "module cache, " + file.version}, err
}

// readWithin reads a regular file under dir. Whatever leads out of dir, by
// dots or by a symbolic link, does not exist.
func readWithin(dir, rel string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", fs.ErrNotExist
	}
	defer func() { _ = root.Close() }()
	if info, err := fs.Stat(root.FS(), rel); err != nil || !info.Mode().IsRegular() {
		return "", fs.ErrNotExist
	}
	file, err := root.Open(rel)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	defer func() { _ = file.Close() }()
	return readBounded(file)
}

func readBounded(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxFile+1))
	if len(text) > maxFile {
		return "", errTooLarge
	}
	return string(text), err
}
