package bpf

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// arena is memory of this process for random programs to read: a graph of
// pointers and lengths, then a stack, then pages that cannot be read.
type arena struct {
	bytes  []byte
	frames []uint64 // the frame pointers of the stack, innermost first
}

const (
	graphBytes = 64 << 10
	stackBytes = 64 << 10
	guardBytes = 64 << 10
	// The same address each time makes a seed's hashes, and so its run, the same.
	arenaHint = 0x20_0000_0000
)

func newArena(t testing.TB, random *rand.Rand) *arena {
	const size = graphBytes + stackBytes + guardBytes
	hint := unsafe.Add(nil, arenaHint)
	at := must(unix.MmapPtr(-1, 0, hint, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))(t)
	t.Cleanup(func() { _ = unix.MunmapPtr(at, size) })
	all := unsafe.Slice((*byte)(at), size)
	if err := unix.Mprotect(all[size-guardBytes:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	a := &arena{bytes: all[:size-guardBytes]}

	put := func(addr, word uint64) { binary.LittleEndian.PutUint64(a.bytes[addr-a.start():], word) }
	for addr := a.start(); addr < a.end(); addr += 8 {
		words := []uint64{0, random.Uint64N(200), random.Uint64() | 1<<63, a.pointer(random), a.pointer(random)}
		put(addr, words[random.IntN(len(words))])
	}
	for fp := a.start() + graphBytes; fp+16 <= a.end(); fp += 16 + 8*random.Uint64N(100) {
		if len(a.frames) > 0 {
			put(a.frames[len(a.frames)-1], fp)
		}
		a.frames = append(a.frames, fp)
	}
	return a
}

func (a *arena) start() uint64 { return uint64(uintptr(unsafe.Pointer(&a.bytes[0]))) }
func (a *arena) end() uint64   { return a.start() + uint64(len(a.bytes)) }

// pointer returns an address in the graph. Half are among a few, so there are
// cycles and shared objects.
func (a *arena) pointer(random *rand.Rand) uint64 {
	if random.IntN(2) == 0 {
		return a.start() + 8*random.Uint64N(32)
	}
	return a.start() + 8*random.Uint64N(graphBytes/8)
}

// ownMemory is this process as a vm.Memory. The kernel says what can be read.
type ownMemory struct{}

var ownPID = os.Getpid()

func (ownMemory) Read(into []byte, addr uint64) bool {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	remote := unix.RemoteIovec{Base: uintptr(addr), Len: len(into)}
	n, err := unix.ProcessVMReadv(ownPID, []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	return err == nil && n == len(into)
}
