package bpf

import (
	"time"

	"github.com/cilium/ebpf"

	"github.com/borescope/borescope/internal/vm"
)

// A HeldCall is an open call whose entry waits in the kernel for its end.
type HeldCall struct {
	Call      uint64 // as its records name it
	Goroutine uint64 // as the program identifies it
	Witness   uint64 // what the program gave to vm.OpOpen, to tell from outside whether the call goes on

	request interpreterOverdue
}

// HeldCalls lists the instance's. It walks the calls of all instances.
func (i *Instance) HeldCalls() (held []HeldCall) {
	const batch = 256
	keys, calls := make([]interpreterCallKey, batch), make([]interpreterCall, batch)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := i.runtime.objects.Calls.BatchLookup(&cursor, keys, calls, nil)
		for j, call := range calls[:n] {
			if keys[j].Instance == i.id && vm.Mode(call.Mode) == vm.ModeHeld {
				held = append(held, HeldCall{call.Id, keys[j].Goroutine, call.Witness, interpreterOverdue{Key: keys[j], Call: call}})
			}
		}
		if err != nil { // as there is after the last batch
			return held
		}
	}
}

// Take stops waiting for a call's return, and returns its age. It reports false
// if the call has ended. Otherwise End must follow, before the instance is closed.
func (i *Instance) Take(c HeldCall) (age time.Duration, ok bool) {
	ended, err := i.runtime.objects.TakeOverdue.Run(&ebpf.RunOptions{Context: c.request, ContextOut: &c.request})
	return time.Duration(c.request.Duration), err == nil && ended == 0
}

// End has the program finish a call that was taken, and that lasted at least so long.
func (i *Instance) End(c HeldCall, lasted time.Duration) {
	c.request.Duration = uint64(lasted)
	// This fails only once the runtime is closed.
	_, _ = i.runtime.objects.EndOverdue.Run(&ebpf.RunOptions{Context: c.request})
}
