package rootless

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cpu is what a tracer must know of this machine.
var cpu = map[string]struct {
	trap    []byte // the breakpoint instruction
	advance uint64 // how far past it the thread stops
	words   int    // that ptrace's registers and the kernel's pt_regs start with alike
}{
	"amd64": {trap: []byte{0xcc}, advance: 1, words: 21},       // INT3
	"arm64": {trap: []byte{0x00, 0x00, 0x20, 0xd4}, words: 34}, // BRK #0
}[runtime.GOARCH]

// tracer runs a process from trap to trap. To get past a trap, a thread must run
// the instruction that it replaced. Every other thread is stopped meanwhile, so
// that none passes the site unseen.
type tracer struct {
	pid         int
	breakpoints map[uint64]*breakpoint // by address
	running     map[int]bool           // the threads that were resumed, and have not stopped since
	stops       []stop                 // that have been seen and not yet dealt with
	ended       bool
	status      unix.WaitStatus
}

type breakpoint struct {
	original []byte
	handlers []handler
}

type stop struct {
	thread int
	status unix.WaitStatus
}

func newTracer(pid int) *tracer {
	return &tracer{pid: pid, breakpoints: map[uint64]*breakpoint{}, running: map[int]bool{}}
}

func (t *tracer) run(traps map[uint64][]handler) error {
	if err := t.start(traps); err != nil {
		return err
	}
	for !t.ended {
		var err error
		if len(t.stops) == 0 {
			err = t.wait()
		} else {
			next := t.stops[0]
			t.stops = t.stops[1:]
			err = t.handle(next)
		}
		// When one thread exits the process, the others vanish wherever they are.
		if err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// start sets the traps while the child is stopped at its exec.
func (t *tracer) start(traps map[uint64][]handler) error {
	if err := t.wait(); err != nil {
		return err
	}
	t.stops = nil
	if err := unix.PtraceSetOptions(t.pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL); err != nil {
		return fmt.Errorf("set ptrace's options: %w", err)
	}
	base, err := textBase(t.pid)
	if err != nil {
		return err
	}
	for offset, handlers := range traps {
		addr, original := base+offset, make([]byte, len(cpu.trap))
		if !memory(t.pid).Read(original, addr) {
			return fmt.Errorf("the site at offset %#x cannot be read", offset)
		}
		if _, err := unix.PtracePokeText(t.pid, uintptr(addr), cpu.trap); err != nil {
			return fmt.Errorf("set a trap at offset %#x: %w", offset, err)
		}
		t.breakpoints[addr] = &breakpoint{original, handlers}
	}
	return t.resume(t.pid, 0)
}

// wait waits until any thread stops or ends.
func (t *tracer) wait() error {
	var status unix.WaitStatus
	thread, err := unix.Wait4(-t.pid, &status, unix.WALL, nil)
	if errors.Is(err, unix.EINTR) {
		return t.wait()
	}
	if err != nil {
		return fmt.Errorf("wait for the program: %w", err)
	}
	delete(t.running, thread)
	if status.Stopped() {
		t.stops = append(t.stops, stop{thread, status})
	} else if thread == t.pid { // the first thread's end is reported last
		t.ended, t.status = true, status
	}
	return nil
}

// reap waits for a process that was killed.
func (t *tracer) reap() {
	for !t.ended {
		if t.wait() != nil {
			return
		}
	}
}

func (t *tracer) resume(thread int, signal unix.Signal) error {
	t.running[thread] = true
	return unix.PtraceCont(thread, int(signal))
}

func (t *tracer) handle(s stop) error {
	signal := s.status.StopSignal()
	switch {
	case signal == unix.SIGSTOP: // from stopAll, or a new thread's first stop
		return t.resume(s.thread, 0)
	case signal != unix.SIGTRAP:
		return t.resume(s.thread, signal)
	case s.status.TrapCause() == unix.PTRACE_EVENT_CLONE:
		return t.resume(s.thread, 0)
	}

	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(s.thread, &regs); err != nil {
		return err
	}
	addr := regs.PC() - cpu.advance
	b := t.breakpoints[addr]
	if b == nil { // the program's own
		return t.resume(s.thread, signal)
	}
	regs.SetPC(addr)
	if err := unix.PtraceSetRegs(s.thread, &regs); err != nil {
		return err
	}
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&regs)), cpu.words)
	for _, handle := range b.handlers {
		if err := handle(words, memory(s.thread)); err != nil {
			return err
		}
	}
	return t.pass(s.thread, addr, b)
}

// pass takes a thread past a breakpoint, and lets it go on.
func (t *tracer) pass(thread int, addr uint64, b *breakpoint) error {
	if err := t.stopAll(); err != nil {
		return err
	}
	if _, err := unix.PtracePokeText(thread, uintptr(addr), b.original); err != nil {
		return err
	}
	fault, err := t.step(thread)
	if err != nil {
		return err
	}
	if _, err := unix.PtracePokeText(thread, uintptr(addr), cpu.trap); err != nil {
		return err
	}
	return t.resume(thread, fault)
}

// stopAll returns once no thread runs. One that stops for another reason first
// gets its SIGSTOP later, and handle drops it.
func (t *tracer) stopAll() error {
	for thread := range t.running {
		_ = unix.Tgkill(t.pid, thread, unix.SIGSTOP) // if it has ended, wait says so
	}
	for len(t.running) > 0 && !t.ended {
		if err := t.wait(); err != nil {
			return err
		}
	}
	return nil
}

// step runs one instruction, and returns the signal that it raised, if any.
// Other signals, such as the runtime's for preemption, are put off until after
// it: a handler would return to the site, and the hit would be seen twice.
func (t *tracer) step(thread int) (fault unix.Signal, err error) {
	var putOff []unix.Signal
	defer func() {
		for _, signal := range putOff {
			err = errors.Join(err, unix.Tgkill(t.pid, thread, signal))
		}
	}()
	for {
		if err := unix.PtraceSingleStep(thread); err != nil {
			return 0, err
		}
		signal, err := t.await(thread)
		switch {
		case err != nil || signal == unix.SIGTRAP:
			return 0, err
		case slices.Contains([]unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL}, signal):
			return signal, nil
		case signal != unix.SIGSTOP:
			putOff = append(putOff, signal)
		}
	}
}

// await returns the signal that next stops one thread.
func (t *tracer) await(thread int) (unix.Signal, error) {
	for t.running[thread] = true; t.running[thread] && !t.ended; {
		if err := t.wait(); err != nil {
			return 0, err
		}
	}
	last := len(t.stops) - 1
	if last < 0 || t.stops[last].thread != thread {
		return 0, unix.ESRCH
	}
	signal := t.stops[last].status.StopSignal()
	t.stops = t.stops[:last]
	return signal, nil
}
