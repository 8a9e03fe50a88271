// Package qemu runs tests on the oldest supported kernel, Debian's Linux 6.1,
// on amd64 and arm64 under emulation.
package qemu

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A machine is a root folder that is booted once.
type machine struct {
	t          *testing.T
	arch, root string
}

var emulators = map[string][]string{
	"amd64": {"qemu-system-x86_64", "-cpu", "max", "-append", "console=ttyS0 quiet panic=-1"},
	"arm64": {"qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-append", "console=ttyAMA0 quiet panic=-1"},
}

func newMachine(t *testing.T, arch string) *machine {
	if _, err := exec.LookPath(emulators[arch][0]); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	m := &machine{t, arch, t.TempDir()}
	m.build("init", "build", "./init")
	return m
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
	if err != nil {
		m.t.Fatal(err)
	}
	path := filepath.Join(cache, "borescope-test", "linux-6.1-"+m.arch)
	if _, err := os.Stat(path); err != nil {
		m.do(exec.Command("bash", "fetch-kernel.sh", m.arch, path))
	}
	return path
}

// run boots the machine and requires a test binary in it to pass.
func (m *machine) run(dir string, env []string, args ...string) {
	command, _ := json.Marshal(map[string]any{"Dir": dir, "Args": append(args, "-test.v"), "Env": append(env, "CI=true")})
	if err := os.WriteFile(filepath.Join(m.root, "command.json"), command, 0o644); err != nil {
		m.t.Fatal(err)
	}
	archive := filepath.Join(m.t.TempDir(), "root.cpio")
	pack := exec.Command("bash", "-o", "pipefail", "-c", `find . | cpio --quiet -o -H newc >"$0"`, archive)
	pack.Dir = m.root
	m.do(pack)

	kernel := m.kernel()
	ctx, cancel := context.WithTimeout(m.t.Context(), 20*time.Minute)
	defer cancel()
	e := emulators[m.arch]
	out := string(m.do(exec.CommandContext(ctx, e[0], append(e[1:],
		"-kernel", kernel, "-initrd", archive, "-m", "2G", "-smp", "2", "-nographic", "-no-reboot", "-nic", "none")...)))
	if !strings.Contains(out, "command ended: <nil>") || !strings.Contains(out, "--- PASS") {
		m.t.Fatal(out)
	}
	m.t.Logf("%d tests passed", strings.Count(out, "--- PASS"))
}
