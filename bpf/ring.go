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

// idleInterval bounds the wait of a record whose writer was preempted between
// deciding not to wake the reader and writing.
const idleInterval = time.Second

// ErrFlushed is returned by Read once it has drained the ring after a Flush.
var ErrFlushed = ringbuf.ErrFlushed

// Record is something that the kernel side sent.
type Record struct {
	Instance uint32
	Spent    bool   // the wake-up that Instance.WakeAt asked for
	Data     []byte // the caller's to keep; starts with a vm.Header
}

// Read waits for the next record. After Close its error is os.ErrClosed.
func (r *Runtime) Read() (Record, error) {
	for {
		wait := idleInterval
		if r.busy {
			wait = wakeInterval + time.Millisecond
		}
		r.ring.SetDeadline(time.Now().Add(wait))
		rec, err := r.ring.Read()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			r.busy = r.read
			r.read = false
			continue
		}
		if err != nil {
			return Record{}, err
		}
		r.busy, r.read = true, true
		var h vm.Header
		word := func(at uintptr) uint32 { return binary.LittleEndian.Uint32(rec.RawSample[at:]) }
		return Record{
			Instance: word(unsafe.Offsetof(h.Instance)),
			Spent:    vm.Kind(word(unsafe.Offsetof(h.Kind))) == vm.KindSpent,
			Data:     rec.RawSample,
		}, nil
	}
}

// Flush makes Read return all that is in the ring now, and then ErrFlushed.
func (r *Runtime) Flush() error { return r.ring.Flush() }
