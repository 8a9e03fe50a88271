package main

import (
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the kernel may end this process's sleeps.
const timerSlack = time.Millisecond

// wakeLess spares a daemon that wakes briefly and often. After each wake-up, Go's
// monitor thread polls every 20 µs, which is half of such a daemon's context switches.
// Children inherit the slack, so it is not for a command that starts a target.
// If it cannot be set, that costs only some CPU.
func wakeLess() {
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0)
	if errno != syscall.ENOTSUP {
		return
	}
	// With cgo the runtime does not know every thread. This way needs CAP_SYS_NICE.
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		_ = os.WriteFile("/proc/"+thread.Name()+"/timerslack_ns", strconv.AppendInt(nil, int64(timerSlack), 10), 0)
	}
}
