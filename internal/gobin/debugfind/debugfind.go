// Package debugfind says where a stripped build's debug file may be. Whether
// one belongs to the build is for gobin to prove.
package debugfind

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// Candidates returns the paths to try in dirs, best first: by build ID and by
// .gnu_debuglink as gdb does, and then by the executable's name. exePath is the
// executable's path as its process sees it. No path leads out of dirs, whatever
// the target calls itself.
func Candidates(ids gobin.IDs, exePath string, dirs []string) (paths []string) {
	exePath = filepath.Join("/", strings.TrimSuffix(exePath, " (deleted)"))
	exeDir, exe := filepath.Split(exePath)
	var names []string
	if len(ids.GNU) > 2 {
		byID := filepath.Join(".build-id", ids.GNU[:2], ids.GNU[2:])
		names = append(names, byID+".debug", byID, filepath.Join(ids.GNU, "debuginfo")) // the last is a debuginfod cache's
	}
	if link := ids.Link; filepath.IsLocal(link) && !strings.Contains(link, "/") {
		names = append(names, filepath.Join(exeDir, link), link, filepath.Join(".debug", link))
	}
	names = append(names, exePath+".debug", exe+".debug", exe)
	for _, name := range names {
		for _, dir := range dirs {
			if path := filepath.Join(dir, name); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
