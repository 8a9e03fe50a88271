package index

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/source"
)

// Executable describes the open file of a binary, which is or was at path, for the search for its source.
func Executable(b *gobin.Binary, file *os.File, path string) (source.Executable, error) {
	info, err := file.Stat()
	if err != nil {
		return source.Executable{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return source.Executable{}, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil { // or else it has been deleted, or is in a container
		path = target
	}
	return source.Executable{Path: path, Modified: info.ModTime(), BuildID: b.IDs().Go, Settings: slices.Clone(b.Info.Settings)}, nil
}
