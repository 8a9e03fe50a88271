package bpf

import (
	"encoding/binary"
	"errors"
	"os"
	"time"
	"unsafe"

	"github.com/cilium/ebpf/ringbuf"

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

// Read waits for the next record. After Close its error is os.ErrClosed.
func (r *Runtime) Read() (Record, error) {
	for {
		var deadline time.Time
		if r.quiet < len(lookAgain) {
			deadline = time.Now().Add(lookAgain[r.quiet])
		}
		r.ring.SetDeadline(deadline)
		rec, err := r.ring.Read()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			r.quiet++
			continue
		}
		if err != nil {
			return Record{}, err
		}
		r.quiet = 0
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
}

// Flush makes Read return all that is in the ring now, and then ErrFlushed.
func (r *Runtime) Flush() error { return r.ring.Flush() }
