package source

import (
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
)

// Build is what a binary says of where it came from.
type Build struct {
	catalog.Info
	Files []string // every file that it names, sorted
	Main  string   // the file of main.main
}

// BuildOf returns the build of a catalog.
func BuildOf(c *catalog.Catalog) Build {
	b := Build{Info: c.Info, Files: c.Files}
	if main := c.Function("main.main"); main != nil {
		b.Main = main.File
	}
	return b
}

func (b Build) names(file string) bool {
	_, found := slices.BinarySearch(b.Files, file)
	return found
}

// toolchain returns the version of Go, without its experiments.
func (b Build) toolchain() string {
	version, _, _ := strings.Cut(b.GoVersion, " ")
	version, _, _ = strings.Cut(version, "-X:")
	return version
}

// module returns the module with a path: a dependency, or the main one.
func (b Build) module(name string) (catalog.Module, bool) {
	for _, m := range b.Dependencies {
		if m.Path == name {
			return m, true
		}
		if m.Replace != nil && m.Replace.Path == name {
			return *m.Replace, true
		}
	}
	return b.Module, name == b.Module.Path
}

// root returns the main module's folder as the build spells it: a folder of
// the machine that built it, or under -trimpath the module's path.
func (b Build) root() (string, bool) {
	below, inside := strings.CutPrefix(b.MainPackage+"/", b.Module.Path+"/")
	root, found := strings.CutSuffix(path.Dir(b.Main)+"/", "/"+below)
	return root, inside && found && b.Main != ""
}

// trimmed reports whether a name is of a build with -trimpath.
func trimmed(file string) bool { return !path.IsAbs(file) && !strings.Contains(file, ":") }

// relative returns a file's path from the main module's folder. It leads out of
// that folder for a module that was replaced by one beside it.
func (b Build) relative(file string) (string, bool) {
	root, ok := b.root()
	if !ok || path.Clean(file) != file || trimmed(file) != trimmed(root) {
		return "", false
	}
	if !trimmed(file) {
		up := ""
		for ; !strings.HasPrefix(file, root+"/"); root = root[:strings.LastIndexByte(root, '/')] {
			if up += "../"; !strings.Contains(root, "/") {
				return "", false
			}
		}
		return up + file[len(root)+1:], true
	}
	var owner catalog.Module
	var rel string
	for _, m := range append(slices.Clone(b.Dependencies), b.Module) {
		for _, folder := range []string{m.Path + "/", m.Path + "@" + m.Version + "/"} {
			if rest, ok := strings.CutPrefix(file, folder); ok && len(m.Path) > len(owner.Path) {
				owner, rel = m, rest
			}
		}
	}
	switch {
	case owner.Path == b.Module.Path:
		return rel, true
	case owner.Replace != nil && strings.HasPrefix(owner.Replace.Path, "."):
		return path.Join(owner.Replace.Path, rel), true
	}
	// A vendored module has a version and no sum. One of a workspace has neither, and could be anywhere.
	return path.Join("vendor", owner.Path, rel), owner.Sum == "" && owner.Replace == nil && strings.HasPrefix(owner.Version, "v")
}

// Own reports whether a file is neither Go's nor a published module's.
func (b Build) Own(file string) bool {
	_, standard := b.standard(file)
	dep, published := b.dependency(file)
	return !standard && (!published || dep.module == b.Module.Path)
}
