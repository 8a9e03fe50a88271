package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/borescope/borescope/internal/catalog"
)

const app = "example.com/app/v2"

func write(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// rig returns a Finder of a folder of checkouts, and app's checkout in it.
func rig(t testing.TB) (*Finder, string) {
	t.Helper()
	top := write(t, t.TempDir(), map[string]string{
		"secret.go":                               "outside",
		"src/aaa/go.mod":                          "module example.com/other",
		"src/aaa/main.go":                         "other main",
		"src/app/go.mod":                          "module " + app,
		"src/app/.env":                            "outside",
		"src/app/main.go":                         "app main",
		"src/app/cart/cart.go":                    "app cart",
		"src/app/vendor/example.com/kept/k.go":    "vendored",
		"mod/github.com/!big/lib@v1.2.3/sub/l.go": "lib",
		"go/VERSION":                              "go1.26.1\ntime",
		"go/src/net/http/server.go":               "std",
	})
	if err := os.Symlink("../../secret.go", filepath.Join(top, "src/app/link.go")); err != nil {
		t.Fatal(err)
	}
	f, err := New(Roots{
		Dirs: []string{filepath.Join(top, "src")}, GoRoots: []string{filepath.Join(top, "go")}, ModCaches: []string{filepath.Join(top, "mod")},
		Embedded: map[string]fs.FS{app + "/demo": fstest.MapFS{"shop/s.go": {Data: []byte("embedded")}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return f, filepath.Join(top, "src/app")
}

func buildOf(files ...string) Build {
	return Build{Files: files, Info: catalog.Info{
		MainPackage: app, Module: catalog.Module{Path: app}, GoVersion: "go1.26.1",
		Dependencies: []catalog.Module{{Path: "github.com/Big/lib", Version: "v1.2.3"}, {Path: "example.com/kept", Version: "v1.0.0"}},
	}}
}

// show finds a file as a server does for a person.
func show(t testing.TB, f *Finder, b Build, file string) (File, error) {
	b.Files = slices.Sorted(slices.Values(b.Files))
	l := f.Of(b)
	if found, err := l.Proven(t.Context(), file); err == nil {
		return found, nil
	}
	return l.Guess(t.Context(), file)
}

func TestFindsEveryPathShape(t *testing.T) {
	f, dir := rig(t)
	for file, want := range map[string]string{
		"/ci/work/cart/cart.go":                                  "app cart",
		"/ci/work/main.go":                                       "app main",
		"C:/Users/me/app/cart/cart.go":                           "app cart",
		dir + "/cart/cart.go":                                    "app cart",
		app + "/cart/cart.go":                                    "app cart",
		app + "@v2.0.1/cart/cart.go":                             "app cart",
		"example.com/app/cart/cart.go":                           "app cart",
		"/build/_build/src/example.com/app/main.go":              "app main",
		"github.com/Big/lib@v1.2.3/sub/l.go":                     "lib",
		"/home/u/go/pkg/mod/github.com/!big/lib@v1.2.3/sub/l.go": "lib",
		"/cache/github.com/!big/lib@v1.2.3/sub/l.go":             "lib",
		"/ci/work/vendor/github.com/Big/lib/sub/l.go":            "lib",
		"/ci/work/vendor/example.com/kept/k.go":                  "vendored",
		"example.com/kept@v1.0.0/k.go":                           "vendored",
		"net/http/server.go":                                     "std",
		"/opt/go/src/net/http/server.go":                         "std",
		"/ci/work/demo/shop/s.go":                                "embedded",
	} {
		b := buildOf(file)
		if strings.HasPrefix(file, "/") {
			b.Files = append(b.Files, "/opt/go/src/runtime/mgcsweep.go")
		}
		if got, err := show(t, f, b, file); err != nil || string(got.Text) != want {
			t.Errorf("%s: got %q, %v; want %q", file, got.Text, err, want)
		}
	}
}

func TestServesNothingElse(t *testing.T) {
	f, dir := rig(t)
	for _, file := range []string{
		app + "/../../secret.go", dir + "/../../secret.go", filepath.Join(dir, "../../secret.go"), app + "/link.go", app + "/.env",
		"net/../../../secret.go", "github.com/Big/lib@v1.2.3/../../../../secret.go",
		"/ci/work/gone/main.go", // ends like main.go, and is another file
	} {
		if got, err := show(t, f, buildOf("/ci/work/cart/cart.go", "/ci/work/main.go", file), file); err == nil {
			t.Errorf("%s: got %q, %v", file, got.Text, err)
		}
	}
	if _, err := show(t, f, buildOf(app+"/main.go"), app+"/cart/cart.go"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a file that the build does not name: %v", err)
	}
	write(t, dir, map[string]string{"big.go": strings.Repeat("x", maxShown+1)})
	if _, err := show(t, f, buildOf(app+"/big.go"), app+"/big.go"); !errors.Is(err, errTooLarge) {
		t.Errorf("a file past the limit: %v", err)
	}
}

func TestReadsTheBuildsRevisionOrWarns(t *testing.T) {
	f, dir := rig(t)
	run := func(args ...string) string {
		out, err := git(t.Context(), dir, append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"}, args...)...)
		if err != nil {
			t.Fatal(args, err)
		}
		return strings.TrimSpace(out)
	}
	run("init", "..") // the module is a folder of its repository
	commit := func() string { run("add", "-A"); run("commit", "-m", "x"); return run("rev-parse", "HEAD") }
	old := commit()
	write(t, dir, map[string]string{"main.go": "second"})
	run("rm", "-rq", "cart")
	head := commit()
	write(t, dir, map[string]string{"main.go": "edited"})

	for _, c := range []struct {
		file, revision string
		modified       bool
		text, warning  string
	}{
		{"main.go", old, false, "app main", ""},
		{"cart/cart.go", old, false, "app cart", ""},
		{"main.go", head, false, "second", ""},
		{"main.go", head, true, "edited", "uncommitted"},
		{"main.go", old, true, "app main", "uncommitted"},
		{"main.go", strings.Repeat("a", 40), false, "edited", "fetch it"},
		{"main.go", "--help", false, "edited", "fetch it"},
		{"main.go", "", false, "edited", "no revision"},
	} {
		b := buildOf("/ci/" + c.file)
		b.Main, b.VCS = "/ci/main.go", catalog.VCS{Revision: c.revision, Modified: c.modified}
		got, err := show(t, f, b, b.Files[0])
		if err != nil || string(got.Text) != c.text || !strings.Contains(got.Warning, c.warning) || (c.warning == "") != (got.Warning == "") {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestWarnsOfAnotherGoVersion(t *testing.T) {
	f, _ := rig(t)
	for version, warns := range map[string]bool{"go1.26.1": false, "go1.26.1 X:jsonv2": false, "go1.22.0": true} {
		b := buildOf("net/http/server.go")
		b.GoVersion = version
		if got, err := show(t, f, b, b.Files[0]); err != nil || (got.Warning != "") != warns {
			t.Errorf("%s: got %+v, %v", version, got, err)
		}
	}
}

func FuzzStaysInsideItsRoots(f *testing.F) {
	finder, _ := rig(f)
	for _, seed := range []string{app + "/../../secret.go", "/a/vendor/../secret.go", "a.b/c@v1/../../../secret.go", "@v/.go", "//.go"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if got, _ := show(t, finder, buildOf(file), file); string(got.Text) == "outside" {
			t.Errorf("%q leads out", file)
		}
	})
}

func TestReleasedFilesAreProvenUntilTheyAreEdited(t *testing.T) {
	f, _ := rig(t)
	module, goroot := filepath.Join(f.roots.ModCaches[0], "github.com/!big/lib@v1.2.3"), f.roots.GoRoots[0]
	const lib, std = "github.com/Big/lib@v1.2.3/sub/l.go", "net/http/server.go"
	sum, err := dirhash.HashDir(module, "github.com/Big/lib@v1.2.3", dirhash.Hash1)
	if err != nil {
		t.Fatal(err)
	}
	b := buildOf(lib, std)
	b.Dependencies[0].Sum = sum
	l := f.Of(b)
	for file, want := range map[string]string{lib: "lib", std: "std"} {
		if got, err := l.Files(t.Context()).File(file); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", file, got, err)
		}
	}
	write(t, module, map[string]string{"sub/l.go": "bil"})
	installed := time.Now().Add(-time.Hour)
	if err := os.Chtimes(filepath.Join(goroot, "VERSION"), installed, installed); err != nil {
		t.Fatal(err)
	}
	for file, advice := range map[string]string{lib: "go mod download github.com/Big/lib@v1.2.3", std: "GOTOOLCHAIN=go1.26.1"} {
		if got, err := l.Files(t.Context()).File(file); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s after an edit: got %q, %v", file, got, err)
		}
	}
}
