package bpf

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// This file is the watchdog: the process that holds a Runtime's links.
//
// A link lasts as long as its descriptor, and a process that is stopped closes
// none. So the Runtime holds no link itself. It runs its own executable again
// as the watchdog, which attaches on its behalf, and ends when the lease does.

// watchdogName, as a process's only argument, makes it a watchdog.
const watchdogName = "borescope-watchdog"

const (
	// killAfter is how long past its lease a watchdog that cannot run, because it is stopped or frozen too, is killed.
	killAfter = 200 * time.Millisecond
	// closingTime is what a watchdog that can run has to close its next link. That is
	// worth waiting for: the kernel closes those of a dead process one at a time.
	closingTime = 10 * time.Second
	// closers bounds the threads that wait in the kernel for one set of links.
	closers = 32
	// finalClosers bounds the sets that are closed at once when the watchdog ends.
	finalClosers = 256
)

// An order is a line of JSON from the Runtime. One that attaches comes with two descriptors: program and executable.
type order struct {
	Until  int64    `json:",omitempty"` // the lease's end on CLOCK_MONOTONIC, in nanoseconds
	ID     uint64   `json:",omitempty"` // of a set of links: to be made if there is Attach, and otherwise closed
	Attach *uprobes `json:",omitempty"`
}

type uprobes struct {
	PID              int
	Multi            bool // through uprobe_multi
	Offsets, Cookies []uint64
}

// An answer says that an order with an ID is done. One without says that the watchdog has started.
type answer struct {
	ID    uint64 `json:",omitempty"`
	Error string `json:",omitempty"`
}

// Whatever program loads a Runtime can be its watchdog, with nothing to add to its main.
func init() {
	if len(os.Args) != 1 || os.Args[0] != watchdogName {
		return
	}
	// A service manager signals the whole cgroup, and the agent wants to detach in order.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	_ = os.WriteFile("/proc/self/comm", []byte(watchdogName), 0) // only for ps
	holder, err := becomeHolder()
	if err == nil {
		// This goroutine is locked to its thread, so each order would cost it two more switches.
		failed := make(chan error)
		go func() { failed <- serveOrders(os.Stdin, holder) }()
		err = <-failed
	}
	log.Fatalf("%s: %v", watchdogName, err)
}

type watchdog struct {
	killer killTimer
	expiry *time.Timer
	holder *atomic.Uint32 // see holder.go

	mu      sync.Mutex // held for good once the watchdog is ending
	answers *json.Encoder
	links   map[uint64][]link.Link
}

// serveOrders carries out orders, and returns only if it cannot start.
func serveOrders(socket *os.File, holder *atomic.Uint32) error {
	conn, err := net.FileConn(socket)
	if err != nil {
		return err
	}
	w := &watchdog{holder: holder, answers: json.NewEncoder(conn), links: map[uint64][]link.Link{}}
	if w.killer, err = newKillTimer(); err != nil {
		return err
	}
	w.expiry = time.AfterFunc(time.Hour, w.end)
	w.expiry.Stop()
	w.answer(0, nil)
	in := &descriptorReader{conn: conn.(*net.UnixConn)}
	for orders := json.NewDecoder(in); ; {
		var o order
		if orders.Decode(&o) != nil {
			w.end() // the Runtime has let go, or died
		}
		if o.Until != 0 {
			w.renew(time.Duration(o.Until) - monotonic())
		}
		if o.Attach != nil {
			go w.attach(o.ID, o.Attach, in.next(), in.next())
		} else if o.ID != 0 {
			go w.close(o.ID)
		}
	}
}

func (w *watchdog) renew(left time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expiry.Reset(left)
	w.killer.reset(max(left, 0) + killAfter)
}

func (w *watchdog) end() {
	w.mu.Lock()
	w.killer.reset(closingTime)
	w.holder.Store(0)
	var closing sync.WaitGroup
	slots := make(chan struct{}, finalClosers)
	for _, links := range w.links {
		w.killer.reset(closingTime)
		slots <- struct{}{}
		closing.Go(func() {
			closeAll(links)
			<-slots
		})
	}
	closing.Wait()
	syscall.Exit(0) // os.Exit would wait a second under the race detector
}

func (w *watchdog) answer(id uint64, err error) {
	a := answer{ID: id}
	if err != nil {
		a.Error = err.Error()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.answers.Encode(a) // if the Runtime has gone, the next read says so
}

func (w *watchdog) attach(id uint64, u *uprobes, program, exe int) {
	links, err := u.attach(program, exe)
	if err == nil {
		w.mu.Lock()
		w.links[id] = links
		w.mu.Unlock()
	}
	w.answer(id, err)
}

func (w *watchdog) close(id uint64) {
	w.mu.Lock()
	links := w.links[id]
	delete(w.links, id)
	w.mu.Unlock()
	closeAll(links)
	w.answer(id, nil)
}

// attach returns all the links, or none and an error. It closes both descriptors.
func (u *uprobes) attach(programFD, exeFD int) ([]link.Link, error) {
	defer func() { _ = unix.Close(exeFD) }()
	program, err := ebpf.NewProgramFromFD(programFD)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	// This path names the very file that was checked, even if it is deleted.
	exe, err := link.OpenExecutable(fmt.Sprintf("/proc/self/fd/%d", exeFD))
	if err != nil {
		return nil, err
	}
	if u.Multi {
		l, err := exe.UprobeMulti(nil, program, &link.UprobeMultiOptions{
			Addresses: u.Offsets, Cookies: u.Cookies, PID: uint32(u.PID),
		})
		if err != nil {
			return nil, fmt.Errorf("attach to pid %d: %w", u.PID, err)
		}
		return []link.Link{l}, nil
	}
	var links []link.Link
	for n, offset := range u.Offsets {
		l, err := exe.Uprobe("borescope", program, &link.UprobeOptions{Address: offset, Cookie: u.Cookies[n], PID: u.PID})
		if err != nil {
			closeAll(links)
			return nil, fmt.Errorf("attach to pid %d at offset %#x: %w", u.PID, offset, err)
		}
		links = append(links, l)
	}
	return links, nil
}

// closeAll closes links side by side, since each close waits out a grace
// period. When it returns, no hit through them is still running.
func closeAll(links []link.Link) {
	var wg sync.WaitGroup
	for first := range min(closers, len(links)) {
		wg.Go(func() {
			for n := first; n < len(links); n += closers {
				_ = links[n].Close() // the descriptor is gone whatever it says
			}
		})
	}
	wg.Wait()
}

// A descriptorReader reads a stream, and keeps the descriptors that come with it in order.
type descriptorReader struct {
	conn        *net.UnixConn
	descriptors []int
}

func (r *descriptorReader) Read(p []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(2*4))
	n, size, flags, _, err := r.conn.ReadMsgUnix(p, control)
	if err != nil {
		return 0, err
	}
	if size == 0 && flags&unix.MSG_CTRUNC == 0 {
		return n, nil
	}
	// Where the limit on open files refused one, the attach fails on a bad descriptor.
	pair := []int{-1, -1}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) > 0 {
		received, _ := unix.ParseUnixRights(&messages[0])
		copy(pair, received)
	}
	r.descriptors = append(r.descriptors, pair...)
	return n, nil
}

func (r *descriptorReader) next() int {
	fd := r.descriptors[0]
	r.descriptors = r.descriptors[1:]
	return fd
}

// A killTimer is a POSIX timer that sends this process SIGKILL. The kernel runs
// it, and that signal ends a process that is stopped or in a frozen cgroup v2.
type killTimer int32

func newKillTimer() (killTimer, error) {
	event := struct { // struct sigevent, with SIGEV_SIGNAL
		value          uint64
		signal, notify int32
		_              [48]byte
	}{signal: int32(unix.SIGKILL)}
	var t killTimer
	_, _, errno := unix.Syscall(
		unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&t)))
	if errno != 0 {
		return 0, os.NewSyscallError("timer_create", errno)
	}
	return t, nil
}

func (t killTimer) reset(after time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
	// It fails only for a bad timer or time.
	_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(t), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func monotonic() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every kernel has this clock
	return time.Duration(t.Nano())
}
