// Package qemu runs tests on the oldest supported kernel, Debian's Linux 6.1,
// on amd64 and arm64 under emulation.
package qemu

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

// A machine is a root folder that is booted once.
type machine struct {
	t          *testing.T
	arch, root string
	commands   []command
}

type command struct {
	Dir       string
	Args, Env []string
}

// On a busy host, the kernel's check of its timer fails.
var emulators = map[string][]string{
	"amd64": {"qemu-system-x86_64", "-cpu", "max", "-append", "console=ttyS0 quiet no_timer_check panic=-1"},
	"arm64": {"qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-append", "console=ttyAMA0 quiet panic=-1"},
}

func newMachine(t *testing.T, arch string) *machine {
	if _, err := exec.LookPath(emulators[arch][0]); (err != nil || os.Geteuid() != 0) && os.Getenv("CI") == "" {
		t.Skip("needs root and QEMU")
	}
	m := &machine{t: t, arch: arch, root: t.TempDir()}
	m.build("init", "build", "./init")
	// The fixtures' cache has one path on both sides, as its keys hold paths.
	m.must(os.MkdirAll(filepath.Join(m.root, "tmp"), 0o777))
	m.must(os.MkdirAll(filepath.Join(m.root, filepath.Dir(m.root)), 0o755))
	m.must(os.Symlink("/", filepath.Join(m.root, m.root)))
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) do(cmd *exec.Cmd) []byte {
	m.t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// build runs a go command for the machine, whose output becomes the file name.
func (m *machine) build(name, verb string, args ...string) {
	cmd := exec.Command("go", append([]string{verb, "-o", filepath.Join(m.root, name)}, args...)...)
	cmd.Env = append(os.Environ(), "GOARCH="+m.arch, "CGO_ENABLED=0")
	m.do(cmd)
}

// kernel returns Debian's kernel for the machine, fetching it the first time.
func (m *machine) kernel() string {
	cache, err := os.UserCacheDir()
	m.must(err)
	path := filepath.Join(cache, "borescope-test", "linux-6.1-"+m.arch)
	if _, err := os.Stat(path); err != nil {
		m.do(exec.Command("bash", "fetch-kernel.sh", m.arch, path))
	}
	return path
}

// add has the machine run a package's tests.
func (m *machine) add(pkg, dir string, env []string, flags ...string) {
	name := filepath.Base(pkg) + ".test"
	m.build(name, "test", "-c", "-vet=off", pkg)
	m.commands = append(m.commands, command{dir, append([]string{"/" + name, "-test.v"}, flags...), append(env, "CI=true")})
}

// addWithFixtures is add for tests that compile programs. The machine has no
// compiler, so they first run here, just far enough to fill its cache.
func (m *machine) addWithFixtures(pkg string, flags ...string) {
	dir, err := filepath.Abs(pkg)
	m.must(err)
	m.must(os.CopyFS(filepath.Join(m.root, dir, "testdata"), os.DirFS(filepath.Join(dir, "testdata"))))
	variant := os.Getenv(fixture.VariantEnv)
	if m.arch == "arm64" {
		variant += "+arm64"
	}
	env := []string{"TMPDIR=" + filepath.Join(m.root, "tmp"), fixture.VariantEnv + "=" + variant}
	cmd := exec.Command("go", append([]string{"test", "-count=1", "-vet=off", pkg}, flags...)...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{fixture.BuildOnlyEnv + "=1", "CGO_ENABLED=0"})
	m.do(cmd)
	m.add(pkg, dir, env, flags...)
}

// boot starts the machine, and requires its tests to pass.
func (m *machine) boot() {
	commands, err := json.Marshal(m.commands)
	m.must(err)
	m.must(os.WriteFile(filepath.Join(m.root, "commands.json"), commands, 0o644))
	archive := filepath.Join(m.t.TempDir(), "root.cpio")
	pack := exec.Command("bash", "-o", "pipefail", "-c", `find . | cpio --quiet -o -H newc >"$0"`, archive)
	pack.Dir = m.root
	m.do(pack)

	kernel := m.kernel()
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Hour)
	defer cancel()
	e := emulators[m.arch]
	cmd := exec.CommandContext(ctx, e[0], append(e[1:],
		"-kernel", kernel, "-initrd", archive, "-m", "2G", "-smp", "2", "-nographic", "-no-reboot", "-nic", "none")...)
	var console strings.Builder
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&console, m.t.Output()), m.t.Output()
	m.must(cmd.Run())
	out := console.String()
	if !strings.Contains(out, "commands ended: <nil>") || strings.Contains(out, "no tests to run") || strings.Contains(out, "--- SKIP") {
		m.t.Fatal("the machine's tests did not all run and pass")
	}
	m.t.Logf("%d tests passed", strings.Count(out, "\n--- PASS"))
}
