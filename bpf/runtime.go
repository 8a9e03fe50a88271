// Package bpf loads the interpreter into the kernel and attaches programs of
// package vm to processes. It knows nothing of Go binaries.
//
// Nothing is pinned, and traps are on a lease: when the process that loaded it
// ends, however it ends, or stops calling Renew, every trap is removed.
package bpf

//go:generate go run ../internal/vm/cheader ../internal/vm c/vm.gen.h
//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target bpfel -tags linux -type account_kind -type cookie -type overdue -type request -type verb interpreter c/interpreter.c -- -mcpu=v3 -Wall -Werror

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/cilium/ebpf"

	"github.com/borescope/borescope/internal/vm"
)

// Options configure a Runtime. The zero value suits an agent.
type Options struct {
	// RingBytes is the size of the ring buffer: a power of two, 16 MiB by default.
	RingBytes int
	// PerfEvents attaches through perf events even where uprobe_multi works.
	PerfEvents bool
}

// Runtime is the interpreter, loaded. Its methods are safe for concurrent
// use, except that only one goroutine may call Read.
type Runtime struct {
	objects interpreterObjects
	multi   bool // attach through uprobe_multi
	ring    *ring
	leases  leases

	mu        sync.Mutex
	lastID    uint32
	pages     int // of code
	programs  map[*vm.Program]*program
	files     map[fileID]*executable
	instances map[uint32]*Instance
}

// Load puts the interpreter through the verifier. Its error names the
// privilege or the kernel that is missing.
func Load(o Options) (*Runtime, error) {
	if err := checkHost(); err != nil {
		return nil, err
	}
	r := &Runtime{programs: map[*vm.Program]*program{}, files: map[fileID]*executable{}, instances: map[uint32]*Instance{}}
	r.leases.lapsed = make(chan struct{}, 1)
	r.multi = !o.PerfEvents && haveUprobeMulti()
	spec, err := r.spec(o, runtime.NumCPU())
	if err != nil {
		return nil, err
	}
	if err := spec.LoadAndAssign(&r.objects, nil); err != nil {
		return nil, explainLoad(err)
	}
	if !r.multi {
		if err := checkPerfEvents(); err != nil {
			return nil, errors.Join(err, r.objects.Close())
		}
	}
	r.leases.holder = r.objects.Holder
	if r.ring, err = openRing(r.objects.Ring); err != nil {
		return nil, errors.Join(fmt.Errorf("map the ring buffer: %w", err), r.objects.Close())
	}
	return r, nil
}

func (r *Runtime) spec(o Options, cpus int) (*ebpf.CollectionSpec, error) {
	spec, err := loadInterpreter()
	if err != nil {
		return nil, err
	}
	// A machine is held while a hit waits for a page or is preempted, so there
	// are several for each CPU. Each takes about 210 KiB.
	machines := uint32(min(max(64, 4*cpus), 512))
	var arm64 uint32
	if runtime.GOARCH == "arm64" {
		arm64 = 1
	}
	spec.Maps["machines"].MaxEntries = machines
	spec.Maps["keeps"].MaxEntries = keepEntries(cpus)
	spec.Maps["buckets"].MaxEntries = keepEntries(cpus) / 2
	spec.Maps["deferrals"].MaxEntries = uint32(max(4096, 256*cpus)) // each CPU takes 128 at a time
	spec.Maps["ring"].MaxEntries = uint32(cmp.Or(o.RingBytes, 16<<20))
	if r.multi {
		spec.Programs["interpret"].AttachType = ebpf.AttachTraceUprobeMulti
	}
	return spec, errors.Join(
		spec.Variables["machine_count"].Set(machines),
		spec.Variables["is_arm64"].Set(arm64),
		spec.Variables["wake_interval"].Set(uint64(wakeInterval)),
	)
}

// Close closes every instance, ends a blocked Read and unloads the interpreter.
func (r *Runtime) Close() error {
	r.mu.Lock()
	var closing sync.WaitGroup
	for _, i := range r.instances {
		closing.Go(i.Close)
	}
	r.mu.Unlock()
	closing.Wait()
	r.Revoke()
	return errors.Join(r.ring.close(), r.objects.Close())
}

// Expire abandons the calls that have been open for longer than age. Those
// that were captured are reported as unfinished.
func (r *Runtime) Expire(age time.Duration) error {
	return r.control(interpreterVerbVERB_SWEEP, 0, uint64(age))
}

func (r *Runtime) control(verb interpreterVerb, instance uint32, value uint64) error {
	return r.request(interpreterRequest{Verb: verb, Instance: instance, Value: value})
}

func (r *Runtime) request(request interpreterRequest) error {
	_, err := r.objects.Control.Run(&ebpf.RunOptions{Context: request})
	return err
}

// Usage counts the entries of the kernel's maps. All are 0 with no instance.
type Usage struct {
	Instances, CodePages, Calls, Chunks, Series, Keeps, Marks int
}

// Usage walks the maps, so it is not for a hot path.
func (r *Runtime) Usage() Usage {
	o := &r.objects
	return Usage{
		Instances: max(entries(o.Instances), entries(o.Families)),
		CodePages: entries(o.Code), Calls: entries(o.Calls), Chunks: entries(o.Chunks),
		Series: entries(o.Series) + entries(o.Labels), Keeps: entries(o.Keeps), Marks: entries(o.Marks),
	}
}

func entries(m *ebpf.Map) int {
	var after any
	for n := range int(m.MaxEntries()) {
		key, err := m.NextKeyBytes(after)
		if key == nil || err != nil {
			return n
		}
		after = key
	}
	return int(m.MaxEntries())
}
