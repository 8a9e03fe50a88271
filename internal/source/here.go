package source

import (
	"cmp"
	"iter"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/modfile"
)

// Executable is a build that is a file of this machine.
type Executable struct {
	Path     string
	Modified time.Time
	BuildID  string               // Go's
	Settings []debug.BuildSetting // in the order that they are passed to the go command
}

// here is what this machine knows of how an executable was made.
type here struct {
	Executable
	user    account
	goCache string

	link   window
	proofs map[string]*proof // by the main module's folder
}

// An account is the user on whose behalf source is looked for: under sudo, the one who ran it.
type account struct {
	uid, gid int
	home     string
	goCaches []string // where the go command may keep its cache, the likeliest first
}

func currentAccount() account {
	a := account{uid: os.Geteuid(), gid: os.Getegid()}
	a.home, _ = os.UserHomeDir()  // there may be none
	cache, _ := os.UserCacheDir() // likewise
	uid, errUser := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, errGroup := strconv.Atoi(os.Getenv("SUDO_GID"))
	sudo := a.uid == 0 && errUser == nil && errGroup == nil
	if sudo {
		a.uid, a.gid = uid, gid
	}
	if u, err := user.LookupId(strconv.Itoa(a.uid)); err == nil && (sudo || a.home == "") {
		a.home, cache = u.HomeDir, filepath.Join(u.HomeDir, ".cache")
	}
	for _, dir := range []string{a.goEnv("GOCACHE"), filepath.Join(cache, "go-build"), filepath.Join(a.home, ".cache", "go-build")} {
		if filepath.IsAbs(dir) {
			a.goCaches = append(a.goCaches, dir)
		}
	}
	return a
}

// goEnv returns a variable of the go command, from the environment or as `go env -w` has set it.
func (a account) goEnv(name string) string {
	text, _ := readWithin(a.home, ".config/go/env") // there may be none
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+name+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return cmp.Or(os.Getenv(name), strings.TrimSpace(value))
}

// Here returns the lookup of a build whose executable is at hand. It also looks
// at the paths in the build, and around the executable and the working folder.
func (f *Finder) Here(b Build, exe Executable) *Lookup {
	l := f.Of(b)
	h := &here{Executable: exe, user: currentAccount(), proofs: map[string]*proof{}}
	l.here = h
	h.chooseCache()
	h.link = h.linkWindow()

	var goroots []string
	if src := b.goSource(); path.IsAbs(src) {
		goroots = append(goroots, filepath.Dir(filepath.Clean(src)))
	}
	if tool, err := exec.LookPath("go"); err == nil {
		tool, _ = filepath.EvalSymlinks(tool) // a root that is not one is passed over
		goroots = append(goroots, filepath.Dir(filepath.Dir(tool)))
	}
	goroots = append(goroots, filepath.Join(h.user.home, "sdk", path.Base(b.toolchain())))
	gopath := filepath.SplitList(cmp.Or(h.user.goEnv("GOPATH"), filepath.Join(h.user.home, "go")))
	caches := []string{cmp.Or(h.user.goEnv("GOMODCACHE"), filepath.Join(gopath[0], "pkg", "mod"))}
	for _, file := range b.Files {
		if before, _, ok := strings.Cut(file, "/pkg/mod/"); ok && path.IsAbs(before) {
			caches = append(caches, filepath.FromSlash(before+"/pkg/mod"))
			break
		}
	}
	l.roots.GoRoots, l.roots.ModCaches = slices.Concat(goroots, l.roots.GoRoots), slices.Concat(l.roots.ModCaches, caches)
	return l
}

// upFrom yields a folder and those above it.
func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for filepath.IsAbs(dir) && yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// folders returns the copies of the main module that are at the build's own
// path, or above a folder that was given, the executable or the working folder.
// One that was not asked for must be the user's own, since go and git run in it.
func (h *here) folders(b Build, given []string) (dirs []string) {
	working, _ := os.Getwd() // there may be none
	for i, start := range append(slices.Clone(given), filepath.Dir(b.Main), filepath.Dir(h.Path), working) {
		for dir := range upFrom(start) {
			text, err := readWithin(dir, "go.mod")
			if err != nil {
				continue
			}
			name := modfile.ModulePath(text)
			// A build of `go build main.go` does not name its module.
			same := name == b.Module.Path || b.MainPackage == namedFiles
			if same && (i < len(given) || h.user.owns(dir)) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
			break
		}
	}
	return dirs
}

// namedFiles is the import path of a main package that was given as files.
const namedFiles = "command-line-arguments"

// owns reports whether a file is the user's or root's.
func (a account) owns(name string) bool {
	info, err := statusOf(name)
	return err == nil && (info.owner == a.uid || info.owner == 0)
}
