package bpf

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/cilium/ebpf/link"

	"github.com/borescope/borescope/internal/vm"
)

// attach returns the links for sites: all of them, or none and an error.
func (i *Instance) attach(sites []vm.Site) ([]link.Link, error) {
	if len(sites) == 0 {
		return nil, nil
	}
	offsets, cookies := make([]uint64, len(sites)), make([]uint64, len(sites))
	for n, s := range sites {
		// The kernel takes an offset inside an instruction, and the target dies.
		text := make([]byte, len(s.Text))
		if _, err := i.exe.ReadAt(text, int64(s.Offset)); err != nil || len(text) == 0 || !bytes.Equal(text, s.Text) {
			return nil, fmt.Errorf("the executable has changed at offset %#x since the probe was planned", s.Offset)
		}
		offsets[n], cookies[n] = s.Offset, i.cookie(s)
	}
	// This path names the very file that was checked, even if it is deleted.
	exe, err := link.OpenExecutable(fmt.Sprintf("/proc/self/fd/%d", i.exe.Fd()))
	if err != nil {
		return nil, err
	}
	interpret := i.runtime.objects.Interpret
	if i.runtime.multi {
		l, err := exe.UprobeMulti(nil, interpret, &link.UprobeMultiOptions{Addresses: offsets, Cookies: cookies, PID: uint32(i.pid)})
		if err != nil {
			return nil, fmt.Errorf("attach to pid %d: %w", i.pid, err)
		}
		return []link.Link{l}, nil
	}
	var links []link.Link
	for n, offset := range offsets {
		l, err := exe.Uprobe("borescope", interpret, &link.UprobeOptions{Address: offset, Cookie: cookies[n], PID: i.pid})
		if err != nil {
			closeLinks(links)
			return nil, fmt.Errorf("attach to pid %d at offset %#x: %w", i.pid, offset, err)
		}
		links = append(links, l)
	}
	return links, nil
}

func (i *Instance) cookie(s vm.Site) uint64 {
	c := interpreterCookie(s.Start)
	if s.Emulated {
		c |= interpreterCookieCOOKIE_EMULATED
	}
	if s.Role == vm.Entry {
		c |= interpreterCookieCOOKIE_ENTRY
	}
	return uint64(i.id)<<32 | uint64(c)
}

// closers bounds the threads that wait in the kernel for one instance.
const closers = 32

// closeLinks closes links side by side, since each close waits out a grace
// period. When it returns, no hit through them is still running.
func closeLinks(links []link.Link) {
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
