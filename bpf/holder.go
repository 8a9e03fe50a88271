package bpf

import (
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A watchdog that ends loses its links one by one, so a keeper may be gone
// while hits still come, and they must recall nothing. The interpreter therefore
// looks at a word that names the watchdog only while it holds all its links.
//
// A watchdog that is killed cannot clear that word, so it is a robust futex: the
// kernel clears the thread's id from it when the thread exits, which is before
// the process's descriptors are closed. See set_robust_list(2).

// holderFD is where a watchdog finds the map that has the word.
const holderFD = 3

// holderFile returns a descriptor of the map, to pass to a watchdog.
func holderFile(m *ebpf.Map) (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(m.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "holder"), nil
}

// robustList is the kernel's struct robust_list_head, and then the list's one entry.
var robustList struct {
	first      unsafe.Pointer
	wordOffset uintptr // from an entry
	pending    uintptr

	entry unsafe.Pointer // to the next, and so back to the head
}

// becomeHolder puts this thread's id in the word, and returns the word. The
// calling goroutine must last as long as the process.
func becomeHolder() (*atomic.Uint32, error) {
	page, err := unix.Mmap(holderFD, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	word := unsafe.Pointer(&page[0])
	l := &robustList
	l.first, l.entry = unsafe.Pointer(&l.entry), unsafe.Pointer(l)
	l.wordOffset = uintptr(word) - uintptr(l.first)

	runtime.LockOSThread()
	_, _, errno := unix.Syscall(unix.SYS_SET_ROBUST_LIST, uintptr(unsafe.Pointer(l)), unsafe.Offsetof(l.entry), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("set_robust_list", errno)
	}
	holder := (*atomic.Uint32)(word)
	holder.Store(uint32(unix.Gettid()))
	return holder, nil
}
