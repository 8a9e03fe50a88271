//go:build unix

package source

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func statusOf(name string) (status, error) {
	var st unix.Stat_t
	err := unix.Lstat(name, &st)
	return status{owner: int(st.Uid), changed: time.Unix(st.Ctim.Unix())}, err
}

// runAs has a command run without the privileges that sudo gave.
func (a account) runAs(cmd *exec.Cmd) {
	if a.uid != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}}
	}
}
