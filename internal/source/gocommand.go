package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxMoved bounds the files of a module that is not where it was built.
const maxMoved = 50_000

// A goCommand runs the go command as it was run for a build.
type goCommand struct {
	tool, dir           string
	user                account
	env, flags, targets []string
}

// The settings come from an untrusted binary, so only those are passed on that
// cannot name a program to run. The linker's flags are hashed, and never used.
var (
	harmlessFlags = regexp.MustCompile(`^(?:-(?:trimpath|race|msan|asan|cover)=true|-buildmode=pie|` +
		`-tags=[\w.,]*|-ldflags=.*|-gcflags=(?:all=)?(?:-[NlB] ?)*)$`)
	harmlessEnv = regexp.MustCompile(`^(?:CGO_ENABLED|GOOS|GOARCH|GOAMD64|GOARM64|GOEXPERIMENT|GOFIPS140)=[\w.,-]*$`)
)

func (l *Lookup) goCommand(dir string) (*goCommand, error) {
	h, b := l.here, l.build
	g := &goCommand{dir: dir, user: h.user, targets: []string{"--", b.MainPackage}}
	for _, root := range l.goroots() {
		tool, err := filepath.EvalSymlinks(filepath.Join(root, "bin", "go"))
		// A binary can name any folder as its GOROOT.
		if err == nil && !slices.ContainsFunc(slices.Collect(upFrom(tool)), func(name string) bool { return !h.user.owns(name) }) {
			g.tool = tool
			break
		}
	}
	if g.tool == "" {
		return nil, fmt.Errorf("%s is not installed to check it with", b.toolchain())
	}
	g.env = append(os.Environ(), "HOME="+h.user.home, "GOCACHE="+h.goCache, "PWD="+dir, "GOROOT=")
	// An empty GOFLAGS would leave in force those that `go env -w` has set.
	g.env = append(g.env, fmt.Sprint("GOFLAGS=-buildvcs=", b.VCS.System != ""), "GOTOOLCHAIN=local", "GOPROXY=off")
	g.env = slices.DeleteFunc(g.env, func(pair string) bool { return strings.HasPrefix(pair, "BORESCOPE_") })
	for _, setting := range h.Settings {
		if pair := setting.Key + "=" + setting.Value; harmlessFlags.MatchString(pair) {
			g.flags = append(g.flags, pair)
		} else if harmlessEnv.MatchString(pair) {
			g.env = append(g.env, pair)
		}
	}
	if b.MainPackage == namedFiles {
		g.targets = []string{"--"}
		for _, file := range b.Files {
			if path.Dir(file) == path.Dir(b.Main) && path.Ext(file) == ".go" {
				g.targets = append(g.targets, file)
			}
		}
	}
	return g, nil
}

func (g *goCommand) run(ctx context.Context, args ...string) (stdout, stderr []byte, err error) {
	cmd := exec.CommandContext(ctx, g.tool, slices.Concat(args, g.flags, g.targets)...) //nolint:gosec // goCommand has checked both
	var messages bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = g.dir, g.env, &messages, time.Second
	g.user.runAs(cmd)
	if stdout, err = cmd.Output(); ctx.Err() != nil {
		err = fmt.Errorf("the go command has not finished checking %s", g.dir)
	} else if err != nil {
		first, _, _ := strings.Cut(messages.String(), "\n")
		err = fmt.Errorf("`go %s` fails in %s (%.200s)", args[0], g.dir, cmp.Or(first, err.Error()))
	}
	return stdout, messages.Bytes(), err
}

// pretend has the go command see its folder at the path where it was built, which is among the inputs that are hashed.
func (g *goCommand) pretend(root string) (undo func(), err error) {
	overlay := map[string]string{}
	err = fs.WalkDir(os.DirFS(g.dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(overlay) > maxMoved:
			return fmt.Errorf("%s is not where it was built, and has over %d files", g.dir, maxMoved)
		case entry.Name() == ".git" && entry.IsDir() || entry.Name() == "node_modules":
			return fs.SkipDir
		case !entry.IsDir():
			overlay[filepath.Join(root, rel)] = filepath.Join(g.dir, rel)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	text, _ := readWithin(g.dir, "go.mod") // the go command reports a bad one
	work := fmt.Sprintf("%s\nuse %q\n", goLine.Find(text), root)
	list, _ := json.Marshal(map[string]any{"Replace": overlay}) // of strings
	tmp, err := os.MkdirTemp("", "borescope-source-")
	if err != nil {
		return nil, err
	}
	undo = func() { _ = os.RemoveAll(tmp) }
	workFile, listFile := filepath.Join(tmp, "go.work"), filepath.Join(tmp, "overlay.json")
	err = errors.Join(os.WriteFile(workFile, []byte(work), 0o600), os.WriteFile(listFile, list, 0o600))
	for _, name := range []string{workFile, listFile, tmp} {
		err = errors.Join(err, os.Chown(name, g.user.uid, g.user.gid))
	}
	if err != nil {
		undo()
		return nil, err
	}
	g.env, g.flags = append(g.env, "GOWORK="+workFile), append(g.flags, "-overlay="+listFile)
	return undo, nil
}

var goLine = regexp.MustCompile(`(?m)^go [\w.]+`)
