package bpf

import (
	"bytes"
	"fmt"
	"time"

	"github.com/borescope/borescope/internal/vm"
)

// links are the traps on some sites, which a watchdog holds.
type links struct {
	lease *lease
	id    uint64
}

// attach returns the links for all of sites, or none and an error.
func (i *Instance) attach(sites []vm.Site) (*links, error) {
	if len(sites) == 0 {
		return nil, nil
	}
	r := i.runtime
	lease, err := r.leases.running()
	if err != nil {
		return nil, err
	}
	u := &uprobes{PID: i.pid, Multi: r.multi, Offsets: make([]uint64, len(sites)), Cookies: make([]uint64, len(sites))}
	for n, s := range sites {
		// The kernel takes an offset inside an instruction, and the target dies.
		text := make([]byte, len(s.Text))
		if _, err := i.exe.ReadAt(text, int64(s.Offset)); err != nil || len(text) == 0 || !bytes.Equal(text, s.Text) {
			return nil, fmt.Errorf("the executable has changed at offset %#x since the probe was planned", s.Offset)
		}
		u.Offsets[n], u.Cookies[n] = s.Offset, i.cookie(s)
	}
	l := &links{lease: lease, id: lease.lastID.Add(1)}
	if err := lease.ask(order{ID: l.id, Attach: u}, r.objects.Interpret.FD(), int(i.exe.Fd())); err != nil {
		return nil, err
	}
	// An instance's links are all under one lease, or Lapsed would speak for only some of them.
	if !i.lease.CompareAndSwap(nil, lease) && i.lease.Load() != lease {
		closeLinks(l)
		return nil, ErrLapsed
	}
	return l, nil
}

func (i *Instance) cookie(s vm.Site) uint64 {
	c := interpreterCookie(s.Start)
	if s.Emulated {
		c |= interpreterCookieCOOKIE_EMULATED
	}
	if s.Marked {
		c |= interpreterCookieCOOKIE_MARKED
	}
	if s.Guarded {
		c |= interpreterCookieCOOKIE_GUARDED
	}
	switch s.Role {
	case vm.Entry:
		c |= interpreterCookieCOOKIE_ENTRY
	case vm.Keeper:
		c |= interpreterCookieCOOKIE_KEEPER
	}
	return uint64(i.id)<<32 | uint64(c)
}

// closeLinks returns when no hit through the links is still running.
func closeLinks(l *links) {
	if l != nil {
		_ = l.lease.ask(order{ID: l.id}) // a watchdog that has ended holds nothing
	}
}

// Lapsed says when the instance lost its traps for want of a lease, or is zero
// if it has not. It can be armed again after Disarm.
func (i *Instance) Lapsed() time.Time {
	if l := i.lease.Load(); l != nil {
		return l.lapsedAt()
	}
	return time.Time{}
}
