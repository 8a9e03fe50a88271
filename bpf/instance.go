package bpf

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/vm"
)

// InstallOptions say how a program runs in one process.
type InstallOptions struct {
	// Probe names the instances that have one share of the kernel's pools between them.
	Probe string
	Rate  float64 // tokens a second
	Burst int
	// Beside, if set, has other sites of the same program. The two share one token bucket.
	Beside *Instance
	// Kin, if set, is an instance of the same probe in the same process, which may be closed. The two share their hints and
	// the token buckets of origins.
	Kin *Instance
	// Skip, if set, names sites to leave out in this process.
	Skip func(vm.Site) bool
	// EmulatedCost and SteppedCost are charged for each trap on such a site.
	EmulatedCost, SteppedCost time.Duration
}

// Instance is a program installed for one process, with its own links and
// counters. Its methods are safe for concurrent use.
type Instance struct {
	runtime *Runtime
	id, kin uint32
	family  *family
	pid     int
	exe     *executable
	program *vm.Program
	skip    func(vm.Site) bool

	// By role. A lock is held while its links attach or close, which is slow;
	// whoever needs two takes the entries' first.
	sites [vm.Roles]struct {
		sync.Mutex
		links *links
	}
	lease   atomic.Pointer[lease] // under which it has links
	closed  atomic.Bool
	closing sync.Once

	finalMu     sync.Mutex
	final       *Counters // once closed
	finalSeries []vm.Series
}

// Install prepares a program for the process pid, whose executable is exe. It
// attaches nothing: see Arm. The caller may close exe.
func (r *Runtime) Install(pid int, exe *os.File, code *vm.Program, o InstallOptions) (*Instance, error) {
	if pid <= 0 {
		return nil, fmt.Errorf("%d is not a pid", pid) // the kernel would take it for every process
	}
	if !(o.Rate > 0) || o.Burst < 1 {
		return nil, errors.New("the rate and the burst must be above 0")
	}
	i := &Instance{runtime: r, pid: pid, program: code, skip: o.Skip}

	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	if i.exe, err = r.holdFile(exe); err != nil {
		return nil, err
	}
	p, err := r.acquire(code)
	if err != nil {
		r.releaseFile(i.exe)
		return nil, err
	}
	if i.family, err = r.joinFamily(o.Beside); err != nil {
		r.release(code)
		r.releaseFile(i.exe)
		return nil, err
	}
	i.id = r.newID()
	if i.kin = i.id; o.Kin != nil {
		i.kin = o.Kin.kin
	}
	// Capped, so that a tiny rate times the burst cannot overflow.
	interval := uint64(min(1e9/o.Rate, float64(1<<62/uint64(o.Burst))))
	err = insert(r.objects.Instances, i.id, interpreterInstance{
		Id:           i.id,
		Kin:          i.kin,
		Family:       i.family.id,
		Probe:        crc32.ChecksumIEEE([]byte(o.Probe)),
		Program:      p.id,
		Interval:     interval,
		Window:       interval * uint64(o.Burst),
		EmulatedCost: uint32(o.EmulatedCost),
		SteppedCost:  uint32(o.SteppedCost),
	})
	if err != nil {
		r.leaveFamily(i.family)
		r.release(code)
		r.releaseFile(i.exe)
		return nil, fmt.Errorf("create the probe's counters: %w", err)
	}
	r.instances[i.id] = i
	return i, nil
}

// ID is what Record.Instance holds for this instance's records.
func (i *Instance) ID() uint32 { return i.id }

// Close disarms the instance and frees all that it holds. Counters goes on
// returning the final counts.
func (i *Instance) Close() { i.closing.Do(i.close) }

func (i *Instance) close() {
	i.closed.Store(true)
	i.Disarm()
	final, series := i.Counters(), i.Series()
	i.finalMu.Lock()
	i.final, i.finalSeries = &final, series
	i.freeSeries(series)
	i.finalMu.Unlock()

	r := i.runtime
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.instances, i.id)
	_ = r.objects.Instances.Delete(i.id) // it is there
	r.leaveFamily(i.family)
	i.freeHints()
	r.release(i.program)
	r.releaseFile(i.exe)
}

// WakeAt asks for one Spent record when Counters.CallsSpent reaches spent, in
// place of any earlier request. Zero asks for none.
func (i *Instance) WakeAt(spent time.Duration) { i.wakeAt(callsAccount, spent) }

// WakeKeepersAt is WakeAt for Counters.KeeperSpent.
func (i *Instance) WakeKeepersAt(spent time.Duration) { i.wakeAt(keepersAccount, spent) }

const (
	callsAccount   = interpreterAccountKindACCOUNT_CALLS
	keepersAccount = interpreterAccountKindACCOUNT_KEEPERS
)

func (i *Instance) wakeAt(account interpreterAccountKind, spent time.Duration) {
	request := interpreterRequest{Verb: interpreterVerbVERB_WAKE_AT, Instance: i.id, Subject: uint64(account), Value: uint64(spent)}
	_ = i.runtime.request(request) // it fails only once the runtime is closed
}

// Counters say what became of an instance's hits. Only Open and Marks ever decrease.
type Counters struct {
	Hits, Filtered, Unevaluated, RateLimited, Dropped uint64

	Captured   uint64        // hits whose records were sent
	Open       int64         // calls that await their end
	Marks      int64         // goroutines that the program follows
	Traps      uint64        // on all sites
	Spent      time.Duration // traps at their cost, and captures as measured
	LastReason uint32        // the program's number for why a hit was last unevaluated

	KeeperTraps uint64        // the part of Traps that was on keepers
	KeeperSpent time.Duration // and their part of Spent
	Forgotten   uint64        // how often a keeper failed, which makes all that was kept missing
}

// CallsSpent is the part of Spent that was on entry and return sites.
func (c Counters) CallsSpent() time.Duration { return c.Spent - c.KeeperSpent }

// Counters reads the counters from the kernel.
func (i *Instance) Counters() Counters {
	i.finalMu.Lock()
	defer i.finalMu.Unlock()
	if i.final != nil {
		return *i.final
	}
	var k interpreterInstance
	_ = i.runtime.objects.Instances.Lookup(i.id, &k) // it is there until final is set
	calls, keepers := k.Accounts[callsAccount], k.Accounts[keepersAccount]
	return Counters{
		Hits:        k.Counts[vm.CountHits],
		Filtered:    k.Counts[vm.CountFiltered],
		Unevaluated: k.Counts[vm.CountUnevaluated],
		RateLimited: k.Counts[vm.CountRateLimited],
		Dropped:     k.Counts[vm.CountDropped],
		Captured:    k.Counts[vm.CountCaptured],
		Open:        k.Open,
		Marks:       k.Marks,
		Traps:       calls.Traps + keepers.Traps,
		Spent:       time.Duration(calls.Spent + keepers.Spent),
		LastReason:  k.LastReason,
		KeeperTraps: keepers.Traps,
		KeeperSpent: time.Duration(keepers.Spent),
		Forgotten:   k.Forgotten,
	}
}
