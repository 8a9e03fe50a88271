package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
)

const (
	moduleDepth = 3      // how far below a source folder a go.mod is looked for
	maxFolders  = 20_000 // looked into, under one source folder
	maxVoters   = 500    // files that vote on the builder's folder
)

// checkout is a module's folder, or a source folder without a go.mod.
type checkout struct{ dir, module string }

func checkoutsIn(dirs []string) []checkout {
	var all []checkout
	for _, dir := range dirs {
		folders := 0
		_ = fs.WalkDir(os.DirFS(dir), ".", func(rel string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return nil //nolint:nilerr // an unreadable folder hides only itself
			}
			if folders++; folders > maxFolders {
				return fs.SkipAll
			}
			if rel != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"vendor", "node_modules", "testdata"}, entry.Name())) {
				return fs.SkipDir
			}
			if text, err := readWithin(dir, path.Join(rel, "go.mod")); err == nil || rel == "." {
				all = append(all, checkout{filepath.Join(dir, rel), modfile.ModulePath(text)})
			}
			if strings.Count(rel, "/")+1 >= moduleDepth {
				return fs.SkipDir
			}
			return nil
		})
	}
	return all
}

// guess reads a file that has no proof: at the build's revision if the
// checkout's repository has it, and otherwise as it is on disk.
func (c checkout) guess(ctx context.Context, b Build, file string) (File, error) {
	committed := sync.OnceValue(func() map[string]bool { return filesAt(ctx, c.dir, b.VCS.Revision) })
	rel, ok := c.locate(b, file, func(rel string) bool {
		_, err := fs.Stat(os.DirFS(c.dir), rel)
		return err == nil || committed()[rel]
	})
	if !ok {
		return File{}, fs.ErrNotExist
	}
	text, err := readWithin(c.dir, rel)
	found := File{Text: text, Origin: c.dir}
	short := b.VCS.Revision[:min(len(b.VCS.Revision), 12)]
	// Changes that a build had on top of its revision can only be on disk.
	changesOnDisk := b.VCS.Modified && !errors.Is(err, fs.ErrNotExist) && isHead(ctx, c.dir, b.VCS.Revision)
	if committed()[rel] && !changesOnDisk {
		found.Origin = "git, " + short
		found.Text, err = readAt(ctx, c.dir, b.VCS.Revision, rel)
	}
	switch {
	case b.VCS.Revision == "":
		found.Warning = "The build records no revision, so this text may not be what was built."
	case b.VCS.Modified:
		found.Warning = fmt.Sprintf("The build had uncommitted changes on top of %s, so this text may not be what was built.", short)
	case !committed()[rel]:
		found.Warning = fmt.Sprintf("The build is of revision %s, and git cannot show this file at it in %s; "+
			"fetch it there. This text may not be what was built.", short, c.dir)
	default:
		found.Warning = "The build does not say where in its repository this file was, so this text may not be what was built."
	}
	return found, err
}

// locate returns the path that file has inside the checkout.
func (c checkout) locate(b Build, file string, exists func(rel string) bool) (string, bool) {
	main := c.module == b.Module.Path || c.module == "" || b.Module.Path == "" || b.Module.Path == "command-line-arguments"
	if dep, ok := b.dependency(file); ok {
		if dep.module == c.module {
			return dep.rel, true
		}
		return "vendor/" + dep.module + "/" + dep.rel, main
	}
	for _, name := range []string{c.module, b.Module.Path} {
		if rel, ok := within(name, file); ok && (main || name == c.module) && exists(rel) {
			return rel, true
		}
	}
	if rel, ok := strings.CutPrefix(file, filepath.ToSlash(c.dir)+"/"); ok {
		return rel, true
	}
	if !main {
		return "", false
	}
	folder, ok := builderFolder(b, exists)
	rel, inside := strings.CutPrefix(file, folder)
	return rel, ok && inside
}

// builderFolder finds where the checkout stood on the machine that built b:
// the folder under which most of the build's files exist here too. One
// file's ending would not do, since any main.go ends like any other.
func builderFolder(b Build, exists func(rel string) bool) (string, bool) {
	votes, best, voters := map[string]int{}, "", 0
	goSource := b.goSource()
	for _, file := range b.Files {
		if goSource != "" && strings.HasPrefix(file, goSource) || strings.Contains(file, "@v") || strings.Contains(file, "/vendor/") {
			continue
		}
		if voters++; voters > maxVoters {
			break
		}
		for rel := range endings(file) {
			if folder := strings.TrimSuffix(file, rel); exists(rel) {
				votes[folder]++
				if votes[folder] > votes[best] {
					best = folder
				}
			}
		}
	}
	return best, best != ""
}
