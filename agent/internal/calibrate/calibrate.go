// Package calibrate measures what a trap costs on this host, by probing two
// small functions of its own. The cost varies tenfold with the kernel, its
// mitigations and the hypervisor.
package calibrate

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/vm"
)

// Traps returns the cost of each kind of trap, and a function that removes
// the probes, which blocks for a while.
func Traps(rt *bpf.Runtime) (traps plan.Traps, finish func(), err error) {
	instance, err := attach(rt)
	if err != nil {
		return traps, nil, fmt.Errorf("timing a trap: %w", err)
	}
	traps = plan.Traps{Emulated: timeOf(emulated), Stepped: timeOf(stepped)}
	if instance.Counters().Traps == 0 {
		instance.Close()
		return traps, nil, errors.New("a uprobe was attached and did not fire; this kernel or sandbox does not support them")
	}
	return traps, instance.Close, nil
}

func attach(rt *bpf.Runtime) (*bpf.Instance, error) {
	exe, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer exe.Close()
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	mappings, err := self.ProcMaps()
	if err != nil {
		return nil, err
	}
	var program vm.Program
	first, second := addresses()
	for _, m := range mappings {
		for _, pc := range []uintptr{first, second} {
			if pc < m.StartAddr || pc >= m.EndAddr {
				continue
			}
			site := vm.Site{Offset: uint64(pc-m.StartAddr) + uint64(m.Offset), Text: make([]byte, 1)}
			if _, err := exe.ReadAt(site.Text, int64(site.Offset)); err != nil {
				return nil, err
			}
			program.Sites = append(program.Sites, site)
		}
	}
	instance, err := rt.Install(os.Getpid(), exe, &program, bpf.InstallOptions{Rate: 1, Burst: 1})
	if err != nil {
		return nil, err
	}
	if err := instance.Arm(); err != nil {
		instance.Close()
		return nil, err
	}
	return instance, nil
}

// timeOf goes by the thread's own clock, which a busy host does not inflate.
func timeOf(f func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	clock := func() time.Duration {
		var t unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // every kernel has this clock
		return time.Duration(t.Nano())
	}
	const calls = 100
	var rounds [9]time.Duration
	for i := range rounds {
		start := clock()
		for range calls {
			f()
		}
		rounds[i] = (clock() - start) / calls
	}
	slices.Sort(rounds[:])
	return rounds[len(rounds)/2]
}
