package explore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// hung is when a program that its own timeout has not ended is killed.
const hung = 11 * time.Minute

// An ending is what came of one run of a program.
type ending struct {
	verdicts map[verdict]int
	exit     error
	output   []byte
	took     time.Duration
}

// A verdict is PASS, FAIL or SKIP for a test. Some subtests are named after
// addresses, which differ from run to run and are left out.
type verdict struct{ test, result string }

var (
	verdictLine = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \(\d`)
	address     = regexp.MustCompile(`\(0x[0-9a-f]+\)`)
)

// run runs the program in a network namespace that has only loopback. It is
// held before its exec while attach runs, so probes see its first instruction.
func (p program) run(t *testing.T, attach func(pid int)) ending {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hung)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `read -r _ && exec "$@"`, "sh", p.path}, p.args...)...)
	var output bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.dir, p.env, &output, &output, 5*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	gate, err := cmd.StdinPipe()
	must(t, err)

	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread is in the namespace, and ends with this goroutine
		err := isolate()
		if err == nil {
			err = cmd.Start()
		}
		started <- err
		<-ctx.Done() // Pdeathsig comes when this thread ends
	}()
	must(t, <-started)
	attach(cmd.Process.Pid)

	began := time.Now()
	_, err = fmt.Fprintln(gate)
	must(t, errors.Join(err, gate.Close()))
	e := ending{exit: cmd.Wait(), verdicts: map[verdict]int{}}
	e.took, e.output = time.Since(began), output.Bytes()
	for _, m := range verdictLine.FindAllSubmatch(e.output, -1) {
		e.verdicts[verdict{address.ReplaceAllString(string(m[2]), ""), string(m[1])}]++
	}
	return e
}

// isolate moves this thread to a new network namespace, with loopback up.
func isolate() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	lo, _ := unix.NewIfreq("lo") // fails only for a long name
	lo.SetUint16(unix.IFF_UP)
	return errors.Join(os.NewSyscallError("ioctl", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo)), unix.Close(socket))
}

func (e ending) passes() (n int) {
	for v, times := range e.verdicts {
		if v.result == "PASS" {
			n += times
		}
	}
	return n
}

// differences lists the tests that did not end as they did in plain.
func (e ending) differences(plain ending) (lines []string) {
	for v, want := range plain.verdicts {
		if got := e.verdicts[v]; got != want {
			lines = append(lines, fmt.Sprintf("%s: %s %d times with probes, and %d without", v.test, v.result, got, want))
		}
	}
	if e.exit != nil {
		lines = append(lines, fmt.Sprintf("the program ended with %v:\n%s", e.exit, e.tail()))
	}
	return lines
}

var routine = regexp.MustCompile(`(?m)^\s*(=== |--- (PASS|SKIP)).*\n`)

// tail returns the end of what the program printed, without the routine lines.
func (e ending) tail() []byte {
	out := routine.ReplaceAll(e.output, nil)
	return out[max(len(out)-6000, 0):]
}
