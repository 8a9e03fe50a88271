package e2e

import (
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

// till answers each line with a price, which it works out in steps.
const till = `package main

import "os"

//go:noinline
func price(n int) int {
	total := n * 3
	total += 4
	show(total) // line 9
	return total
}

//go:noinline
func show(int) { os.Stdout.WriteString("ok\n") }

func main() {
	for key := make([]byte, 64); ; price(5) {
		if _, err := os.Stdin.Read(key); err != nil {
			return
		}
	}
}
`

// buildTill builds till in a folder of no repository, and returns the executable and its file.
func buildTill(r *rig.Rig) (exe, file string) {
	exe, file = r.Path("bin", "till"), r.Path("src", "main.go")
	rig.Must(r.T, os.Mkdir(filepath.Dir(file), 0o755))
	rig.Must(r.T, os.WriteFile(r.Path("src", "go.mod"), []byte("module example.com/till\n\ngo 1.21\n"), 0o644))
	rig.Must(r.T, os.WriteFile(file, []byte(till+"// "+rand.Text()), 0o644))
	_, err := fixture.Run(filepath.Dir(file), "build", "-o", exe, ".")
	rig.Must(r.T, err)
	return exe, file
}

type shownSource struct{ Text, Origin, Warning string }

func TestUploadSourceSendsWhatWasBuiltAndNothingElse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe, file := buildTill(r)
	route := "/builds/" + r.StartCommand(exec.Command(exe)).Listed.Build + "/source?file="
	if status, reply := r.Do(http.MethodGet, route+file, nil); status != 404 || !strings.Contains(string(reply), "upload-source") {
		t.Errorf("before the upload: %d %s", status, reply)
	}
	if _, stderr, status := r.Output("upload-source", exe, "--server", r.URL); status != 0 || strings.Contains(stderr, "Left out") {
		t.Fatalf("status %d: %s", status, stderr)
	}
	rig.Must(t, os.WriteFile(file, []byte(strings.Replace(till, "+= 4", "+= 5", 1)), 0o644))
	if _, stderr, status := r.Output("upload-source", exe, "--server", r.URL); status != 1 || !strings.Contains(stderr, "written after the build") {
		t.Errorf("after an edit, status %d: %s", status, stderr)
	}
	for name, start := range map[string]string{file: till, "os/file.go": "// Copyright"} {
		if got := rig.Get[shownSource](r, route+name); !strings.HasPrefix(got.Text, start) || got.Origin != "uploaded" || got.Warning != "" {
			t.Errorf("%s: %.200v", name, got)
		}
	}
}

func TestLocalFindsSourceByItself(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	exe, file := buildTill(r)
	local := r.Run(r.Borescope("local", "--listen", "127.0.0.1:0", "--data", r.Path("data"), "--", exe))
	r.URL = local.Logged(`listening.* url=(\S+)`)
	rig.Until(t, "the program to be listed", func() bool { return len(r.Processes()) == 1 })
	got := rig.Get[shownSource](r, "/builds/"+r.Processes()[0].Build+"/source?file="+file)
	if !strings.HasPrefix(got.Text, till) || got.Warning != "" {
		t.Errorf("got %+v", got)
	}
}
