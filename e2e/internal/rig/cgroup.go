package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
)

// NewCgroup makes cgroups below the test's own, and opens the innermost.
func NewCgroup(t testing.TB, names ...string) *os.File {
	mounts, err := procfs.GetMounts()
	Must(t, err)
	own, err := os.ReadFile("/proc/self/cgroup")
	Must(t, err)
	_, path, _ := strings.Cut(string(own), "0::")
	for _, mount := range mounts {
		if mount.FSType != "cgroup2" {
			continue
		}
		dir := filepath.Join(mount.MountPoint, strings.TrimSpace(path))
		for _, name := range names {
			dir = filepath.Join(dir, name)
			Must(t, os.Mkdir(dir, 0o755))
			made := dir
			t.Cleanup(func() { Until(t, "the cgroup to empty", func() bool { return os.Remove(made) == nil }) })
		}
		f, err := os.Open(dir)
		Must(t, err)
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	t.Fatal("cgroup2 is not mounted")
	return nil
}
