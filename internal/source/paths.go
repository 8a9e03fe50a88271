package source

import (
	"path"
	"strings"

	"golang.org/x/mod/module"
)

// goSource returns the folder that the standard library was compiled from,
// which every build gives away by its runtime. It is empty under -trimpath.
func (b Build) goSource() string {
	for _, file := range b.Files {
		if dir, ok := strings.CutSuffix(file, "runtime/mgcsweep.go"); ok && (dir == "" || strings.HasSuffix(dir, "src/")) {
			return dir
		}
	}
	return ""
}

// standard returns file's path below GOROOT/src, if it is Go's own.
func (b Build) standard(file string) (string, bool) {
	if dir := b.goSource(); dir != "" {
		return strings.CutPrefix(file, dir)
	}
	// Only the standard library's import paths start without a dot, unless
	// the main module has such a name.
	first, _, _ := strings.Cut(file, "/")
	return file, first != "" && !strings.ContainsAny(first, ".:@") && first != "command-line-arguments" &&
		!strings.HasPrefix(file, b.Module.Path+"/")
}

// moduleFile is a file of a published module.
type moduleFile struct{ module, version, rel string }

// dependency tells which module's file this is: from module@version, as
// -trimpath or the module cache spell it, or from a path under vendor.
func (b Build) dependency(file string) (moduleFile, bool) {
	if before, after, ok := strings.Cut(file, "@v"); ok {
		version, rel, _ := strings.Cut("v"+after, "/")
		if trimmed(before) {
			return moduleFile{before, version, rel}, true
		}
		// The builder's cache can be anywhere: try each ending as a module path.
		if version, err := module.UnescapeVersion(version); err == nil {
			for ending := range endings(before) {
				name, err := module.UnescapePath(ending)
				if _, known := b.module(name); err == nil && (known || strings.HasSuffix(before, "/pkg/mod/"+ending)) {
					return moduleFile{name, version, rel}, true
				}
			}
		}
	}
	if at := strings.LastIndex(file, "/vendor/"); at >= 0 {
		file = file[at+len("/vendor/"):]
	}
	for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if m, known := b.module(dir); known && dir != b.Module.Path && strings.HasPrefix(m.Version, "v") {
			return moduleFile{dir, m.Version, strings.TrimPrefix(file, dir+"/")}, true
		}
	}
	return moduleFile{}, false
}

// within returns file's path inside a module, when file is spelled by import
// path. A GOPATH build, such as Debian's, leaves out the module's /v2.
func within(modulePath, file string) (string, bool) {
	unversioned, _, _ := module.SplitPathVersion(modulePath)
	for _, name := range []string{modulePath, unversioned} {
		if name == "" {
			continue
		}
		if rel, ok := strings.CutPrefix(file, name+"/"); ok {
			return rel, true
		}
		if _, rel, ok := strings.Cut(file, "/src/"+name+"/"); ok {
			return rel, true
		}
	}
	return "", false
}

// endings yields what follows each slash of file, longest first.
func endings(file string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for rest, more := file, true; more; {
			if _, rest, more = strings.Cut(rest, "/"); more && !yield(rest) {
				return
			}
		}
	}
}
