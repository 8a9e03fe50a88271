package bpf

import (
	"encoding/binary"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/vm"
)

// wakeInterval is how long after waking the reader the kernel side writes
// records without waking it again.
const wakeInterval = 5 * time.Millisecond

// lookAgain is how long the reader waits after a record, and after each wait
// that times out, before it sleeps until woken. The last is for a writer that
// was preempted between deciding not to wake it and writing.
var lookAgain = []time.Duration{wakeInterval + time.Millisecond, wakeInterval + time.Millisecond, time.Second}

// ErrFlushed is returned by Read once it has drained the ring after a Flush.
var ErrFlushed = ringbuf.ErrFlushed

// Record is something that the kernel side sent.
type Record struct {
	Instance uint32
	Kind     vm.Kind
	Call     uint64
	Spent    bool   // the wake-up that Instance.WakeAt asked for
	Data     []byte // the caller's to keep; starts with a vm.Header
}

// A ring is read without blocking, and waited for through Go's poller. A thread that
// blocked in the kernel would keep the scheduler's monitor awake for 10 ms after each
// record, which costs more than reading it.
type ring struct {
	reader  *ringbuf.Reader
	file    *os.File
	conn    syscall.RawConn
	flushed atomic.Bool
	quiet   int // how many waits have timed out since the last record
}

func openRing(m *ebpf.Map) (*ring, error) {
	fd, err := unix.FcntlInt(uintptr(m.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(fd, true) // which makes NewFile use the poller
	r := &ring{file: os.NewFile(uintptr(fd), "ring")}
	if err == nil {
		r.conn, err = r.file.SyscallConn()
	}
	if err == nil {
		r.reader, err = ringbuf.NewReader(m)
	}
	if err != nil {
		return nil, errors.Join(err, r.file.Close())
	}
	r.reader.SetDeadline(time.Now())
	return r, nil
}

// close ends the wait first, since that looks at the reader's memory.
func (r *ring) close() error { return errors.Join(r.file.Close(), r.reader.Close()) }

// await returns when there may be something to read.
func (r *ring) await() error {
	var deadline time.Time
	if r.quiet < len(lookAgain) {
		deadline = time.Now().Add(lookAgain[r.quiet])
	}
	err := r.file.SetReadDeadline(deadline)
	if err == nil {
		err = r.conn.Read(func(uintptr) bool { return r.flushed.Swap(false) || r.reader.AvailableBytes() > 0 })
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if !r.flushed.Swap(false) {
			r.quiet++
		}
	} else if err != nil {
		return os.ErrClosed
	}
	return nil
}

// Read waits for the next record. After Close its error is os.ErrClosed.
func (r *Runtime) Read() (Record, error) {
	rec, err := r.ring.reader.Read()
	for errors.Is(err, os.ErrDeadlineExceeded) {
		if err = r.ring.await(); err == nil {
			rec, err = r.ring.reader.Read()
		}
	}
	if err != nil {
		return Record{}, err
	}
	r.ring.quiet = 0
	var h vm.Header
	word := func(at uintptr) uint32 { return binary.LittleEndian.Uint32(rec.RawSample[at:]) }
	kind := vm.Kind(word(unsafe.Offsetof(h.Kind)))
	return Record{
		Instance: word(unsafe.Offsetof(h.Instance)),
		Kind:     kind,
		Call:     binary.LittleEndian.Uint64(rec.RawSample[unsafe.Offsetof(h.Call):]),
		Spent:    kind == vm.KindSpent,
		Data:     rec.RawSample,
	}, nil
}

// Flush makes Read return all that is in the ring now, and then ErrFlushed.
func (r *Runtime) Flush() error {
	err := r.ring.reader.Flush()
	// A wait that sets its deadline after this one sees the flag.
	r.ring.flushed.Store(true)
	return errors.Join(err, r.ring.file.SetReadDeadline(time.Now()))
}
