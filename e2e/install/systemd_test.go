package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/manual"
	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

func TestTheManualInstallsWorkingUnits(t *testing.T) {
	deb, work := only(t, dist(t), "*_amd64.deb"), t.TempDir()
	root := filepath.Join(work, "root")
	do(t, ".", "bash", "testdata/make-root.sh", root)
	rig.CopyFile(t, deb, filepath.Join(root, filepath.Base(deb)))
	rig.CopyFile(t, "testdata/check.sh", filepath.Join(root, "check.sh"))
	rig.CopyFile(t, fixture.Build(t, rig.Source("lab"), fixture.Env("CGO_ENABLED=0")), filepath.Join(root, "usr/bin/shop"))
	for i, block := range manual.Blocks(t, "deploy.md", "sh") {
		rig.Must(t, os.WriteFile(filepath.Join(root, fmt.Sprintf("manual-%d.sh", i)), []byte(block), 0o644))
	}
	do(t, root, "bash", "-o", "pipefail", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../root.cpio")

	cache, err := os.UserCacheDir()
	rig.Must(t, err)
	kernel := filepath.Join(cache, "borescope-test", "linux-6.1-amd64")
	if _, err := os.Stat(kernel); err != nil {
		do(t, ".", "bash", "../qemu/fetch-kernel.sh", "amd64", kernel)
	}
	out := do(t, work, "timeout", "25m", "qemu-system-x86_64", "-cpu", "max", "-m", "2G", "-nographic", "-no-reboot", "-nic", "none",
		"-kernel", kernel, "-initrd", "root.cpio", "-append", "console=ttyS0 quiet no_timer_check panic=-1")
	t.Log(out)
	// The agent's capabilities are its four and CAP_SYS_ADMIN.
	contains(t, out, "\nall is well", "server CapEff: 0000000000000000", "agent CapEff: 000000c000280004", "agent Seccomp: 2", "server NoNewPrivs: 1")
	if strings.Contains(out, "Uid: 0\r") {
		t.Error("a service runs as root")
	}
}
