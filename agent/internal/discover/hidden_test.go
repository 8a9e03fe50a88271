package discover

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// enterLandlock sandboxes the test's thread, which ends with the test. Processes outside are then hidden from it.
func enterLandlock(t *testing.T) {
	runtime.LockOSThread()
	rules := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno != 0 && os.Getenv("CI") == "" {
		t.Skipf("this kernel has no Landlock: %v", errno)
	}
	defer unix.Close(int(fd))
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		t.Fatal(errno)
	}
}

func TestAHiddenProcessIsAProblemWhileItIsSelectedAndRuns(t *testing.T) {
	exe := filepath.Join(t.TempDir(), "hidden-shop")
	if err := exec.Command("cp", "/bin/sleep", exe).Run(); err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), exe, "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	enterLandlock(t)
	problem := func(s *Scanner) string {
		for range 2 * rotationScans {
			s.Scan()
		}
		return s.Problem()
	}
	var scanners []*Scanner
	for selector, selects := range map[string]bool{
		fmt.Sprint("pid=", child.Process.Pid): true, "exe=" + exe: true, "exe=hidden-*": true,
		"exe=/behind/a/link/hidden-shop": true, "exe=another-shop": false, "cgroup=another.service": false,
	} {
		selection, _ := Select(selector)
		s, err := NewScanner(selection)
		if err != nil {
			t.Fatal(err)
		}
		got, want := problem(s), fmt.Sprintf("process %d (hidden-shop) cannot be read", child.Process.Pid)
		if selects != (got != "") || selects && (!strings.Contains(got, want) || !strings.Contains(got, "Landlock")) {
			t.Errorf("with %s the problem is %q", selector, got)
		}
		scanners = append(scanners, s)
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	for _, s := range scanners {
		if got := problem(s); got != "" {
			t.Errorf("after its exit the problem is %q", got)
		}
	}
}
