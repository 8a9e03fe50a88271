package bpf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// ErrLapsed is returned by Arm when the lease has run out.
var ErrLapsed = errors.New("the lease on the traps has run out")

// watchdogStart bounds the wait for a new watchdog, which may be on an emulated machine.
const watchdogStart = time.Minute

// leases is the Runtime's side of its watchdogs. There is one at a time.
type leases struct {
	starting    sync.Mutex
	watchdogPID atomic.Int64
	lapsed      chan struct{}
	holder      *ebpf.Map

	mu      sync.Mutex
	until   time.Time // zero for no end
	current *lease
}

// Renew lets traps stay until a time, whatever becomes of this process. They
// are then removed, unless Renew has been called again. Before its first call
// they stay for as long as this process lives.
func (r *Runtime) Renew(until time.Time) {
	r.leases.mu.Lock()
	defer r.leases.mu.Unlock()
	if !until.After(r.leases.until) {
		return
	}
	r.leases.until = until
	if l := r.leases.current; l != nil {
		l.renew(until)
	}
}

// Revoke ends the lease now, and waits until every trap has gone.
func (r *Runtime) Revoke() {
	r.leases.starting.Lock()
	defer r.leases.starting.Unlock()
	r.leases.mu.Lock()
	r.leases.until = time.Now()
	l := r.leases.current
	r.leases.mu.Unlock()
	if l != nil {
		l.end()
	}
}

// Lapsed receives once a lease has ended and its traps have gone. Instance.Lapsed says which had any.
func (r *Runtime) Lapsed() <-chan struct{} { return r.leases.lapsed }

// IsWatchdog reports whether a process is the one that holds this Runtime's links.
func (r *Runtime) IsWatchdog(pid int) bool { return int64(pid) == r.leases.watchdogPID.Load() }

// running returns the lease that holds, and starts a watchdog if there is none.
func (ls *leases) running() (*lease, error) {
	ls.starting.Lock()
	defer ls.starting.Unlock()
	ls.mu.Lock()
	l, until := ls.current, ls.until
	ls.mu.Unlock()
	if !until.IsZero() && time.Now().After(until) {
		return nil, ErrLapsed
	}
	if l != nil {
		if l.lapsedAt().IsZero() {
			return l, nil
		}
		l.end()
	}
	l, err := ls.start()
	if err != nil {
		return nil, fmt.Errorf("start the process that holds the traps: %w", err)
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.current = l
	if !ls.until.IsZero() {
		l.renew(ls.until)
	}
	return l, nil
}

func (ls *leases) start() (*lease, error) {
	holder, err := holderFile(ls.holder)
	if err != nil {
		return nil, err
	}
	defer holder.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), watchdogName), os.NewFile(uintptr(pair[1]), watchdogName)
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{watchdogName}, Env: []string{"GOMAXPROCS=1"}, Stdin: theirs,
		Stdout: os.Stderr, Stderr: os.Stderr, // with none, exec would open /dev/null, which a bare root lacks
		ExtraFiles:  []*os.File{holder},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of the terminal's reach
	}
	err = startPunctual(cmd)
	_ = theirs.Close()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	ls.watchdogPID.Store(int64(cmd.Process.Pid))
	answers := json.NewDecoder(conn)
	giveUp := time.AfterFunc(watchdogStart, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	if err := answers.Decode(new(answer)); err != nil {
		return nil, errors.Join(cmp.Or(cmd.Wait(), err), conn.Close())
	}
	l := &lease{conn: conn.(*net.UnixConn), ended: make(chan struct{}), waiting: map[uint64]chan answer{}}
	go func() {
		l.receive(answers)
		_ = cmd.Wait() // however it ended, its links are closed by now
		ls.watchdogPID.CompareAndSwap(int64(cmd.Process.Pid), 0)
		close(l.ended)
		select {
		case ls.lapsed <- struct{}{}:
		default:
		}
	}()
	return l, nil
}

// startPunctual starts a process with the kernel's usual timer slack, whatever this one has.
// A watchdog has one processor, and gets it back from a blocking call only when Go's monitor wakes.
func startPunctual(cmd *exec.Cmd) error {
	const usual = 50 * time.Microsecond
	runtime.LockOSThread() // a child inherits the slack of the thread that forks
	defer runtime.UnlockOSThread()
	if slack, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(usual), 0, 0, 0) // any value is valid
		defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) }()
	}
	return cmd.Start()
}

// A lease is the life of one watchdog. Once it has lapsed it is never renewed.
type lease struct {
	conn    *net.UnixConn
	ended   chan struct{} // once the watchdog has
	lastID  atomic.Uint64
	sending sync.Mutex

	mu      sync.Mutex
	until   time.Time
	waiting map[uint64]chan answer
}

// lapsedAt is zero while the lease holds.
func (l *lease) lapsedAt() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until.After(time.Now()) {
		return time.Time{}
	}
	return l.until
}

// setUntil reports whether the lease still held.
func (l *lease) setUntil(until time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	holds := l.until.IsZero() || l.until.After(time.Now())
	if holds {
		l.until = until
	}
	return holds
}

func (l *lease) renew(until time.Time) {
	if l.setUntil(until) {
		now := monotonic() // read first, so that a stop between the two clocks cannot lengthen the lease
		l.send(order{Until: int64(now + time.Until(until))})
	}
}

func (l *lease) end() {
	l.setUntil(time.Now())
	_ = l.conn.Close() // which the watchdog takes for the end
	<-l.ended
}

func (l *lease) send(o order, descriptors ...int) {
	text, _ := json.Marshal(o) // numbers cannot fail
	var rights []byte
	if len(descriptors) > 0 {
		rights = unix.UnixRights(descriptors...)
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	n, _, err := l.conn.WriteMsgUnix(text, rights, nil)
	if err == nil && n < len(text) {
		_, err = l.conn.Write(text[n:])
	}
	if err != nil {
		_ = l.conn.Close() // which ends the lease, and the wait for an answer
	}
}

// ask sends an order and waits until it is done, or the watchdog has ended.
func (l *lease) ask(o order, descriptors ...int) error {
	answered := make(chan answer, 1)
	l.mu.Lock()
	l.waiting[o.ID] = answered
	l.mu.Unlock()
	l.send(o, descriptors...)
	select {
	case a := <-answered:
		if a.Error != "" {
			return errors.New(a.Error)
		}
		return nil
	case <-l.ended:
		return ErrLapsed
	}
}

func (l *lease) receive(answers *json.Decoder) {
	for {
		var a answer
		if answers.Decode(&a) != nil {
			l.setUntil(time.Now())
			_ = l.conn.Close()
			return
		}
		l.mu.Lock()
		l.waiting[a.ID] <- a
		delete(l.waiting, a.ID)
		l.mu.Unlock()
	}
}
