package look

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// memory is a process's address space. One system call reads many pieces of it.
type memory struct {
	pid int
	err error // why nothing more can be read

	local  []unix.Iovec
	remote []unix.RemoteIovec
	ends   []int // of each piece, among the bytes that are read
	gaps   [maxGap]byte
}

// A piece is some bytes to be read. There is at least one.
type piece struct {
	addr   uint64
	into   []byte
	failed *bool // readAll makes it true if they cannot all be read
}

// Each piece may have a gap before it, and the kernel takes up to 1,024 buffers at once.
const maxPieces = 512

// The kernel pins pages for each range that it is given, which costs more than copying
// a gap of this size. It is under a page, so a gap is never in a page of its own.
const maxGap = 2048

// readAll reads pieces in no particular order.
func (m *memory) readAll(pieces []piece) {
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.addr, b.addr) })
	for len(pieces) > 0 {
		some := pieces[:min(len(pieces), maxPieces)]
		done := m.readSome(some)
		if done < len(some) { // the kernel stops at the first that fails
			*some[done].failed = true
			done++
		}
		pieces = pieces[done:]
	}
}

// readSome returns how many pieces it read whole.
func (m *memory) readSome(pieces []piece) (done int) {
	if m.err != nil {
		return 0
	}
	m.local, m.remote, m.ends = m.local[:0], m.remote[:0], m.ends[:0]
	var total int
	var end uint64
	for i, p := range pieces {
		if gap := p.addr - end; i == 0 || gap > maxGap {
			m.remote = append(m.remote, unix.RemoteIovec{Base: uintptr(p.addr)})
		} else if gap > 0 {
			total += m.extend(m.gaps[:gap])
		}
		total += m.extend(p.into)
		m.ends, end = append(m.ends, total), p.addr+uint64(len(p.into))
	}
	n, err := unix.ProcessVMReadv(m.pid, m.local, m.remote, 0)
	switch {
	case errors.Is(err, unix.ESRCH):
		m.err = errors.New("the process has ended")
	case err != nil && !errors.Is(err, unix.EFAULT):
		m.err = fmt.Errorf("reading its memory with process_vm_readv: %w", err)
	}
	done, _ = slices.BinarySearch(m.ends, n+1)
	return done
}

// extend has the last range go on into a buffer.
func (m *memory) extend(into []byte) int {
	m.local = append(m.local, unix.Iovec{Base: &into[0], Len: uint64(len(into))})
	m.remote[len(m.remote)-1].Len += len(into)
	return len(into)
}

// Read implements vm.Memory.
func (m *memory) Read(into []byte, addr uint64) bool {
	return len(into) == 0 || m.readSome([]piece{{addr: addr, into: into}}) == 1
}

// bytes returns nil if they cannot be read.
func (m *memory) bytes(addr uint64, n int64) []byte {
	b := make([]byte, n)
	if !m.Read(b, addr) {
		return nil
	}
	return b
}

// An arena hands out buffers that all end together.
type arena struct {
	buffer []byte
	used   int
}

func (a *arena) take(n int64) []byte {
	if a.used+int(n) > len(a.buffer) {
		a.buffer, a.used = make([]byte, max(2*len(a.buffer), int(n), 64<<10)), 0
	}
	a.used += int(n)
	return a.buffer[a.used-int(n) : a.used : a.used]
}

func (a *arena) reset() { a.used = 0 }
