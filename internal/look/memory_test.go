package look

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Pieces are joined across gaps, so one that fails must not take its neighbours with it.
func TestEachPieceIsReadOrFailsByItself(t *testing.T) {
	page := os.Getpagesize()
	mapped, err := unix.Mmap(-1, 0, 64*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(mapped) }()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range mapped {
		mapped[i] = byte(random.Uint32())
	}
	isHole := func(offset int) bool { return offset/page%5 == 3 }
	for offset := 0; offset < len(mapped); offset += page {
		if isHole(offset) && unix.Mprotect(mapped[offset:][:page], unix.PROT_NONE) != nil {
			t.Fatal("no hole could be made")
		}
	}
	base, m := uint64(uintptr(unsafe.Pointer(&mapped[0]))), &memory{pid: os.Getpid()}
	for _, count := range []int{1, 20, 200, 3 * maxPieces} {
		pieces := make([]piece, count)
		for i := range pieces {
			pieces[i] = piece{base + random.Uint64N(uint64(63*page)), make([]byte, 1+random.IntN(300)), new(bool)}
		}
		m.readAll(pieces)
		for _, p := range pieces {
			from := int(p.addr - base)
			to := from + len(p.into)
			if fails := isHole(from) || isHole(to-1); fails != *p.failed || !fails && !bytes.Equal(p.into, mapped[from:to]) {
				t.Fatalf("of %d pieces, that from %d to %d: failed is %v", count, from, to, *p.failed)
			}
		}
	}
}
