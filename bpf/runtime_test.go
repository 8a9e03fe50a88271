package bpf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/vm"
)

// These tests probe their own process with programs written by hand, so the
// test binary needs no other file and can be a virtual machine's init.

// target has no stack check and no loop, so its first instruction runs once a call.
//
//go:noinline
//go:nosplit
func target(a, b uint64, p unsafe.Pointer) {
	if a == 1<<62 { // never, but the call is then no dead code
		sink = b + uint64(uintptr(p))
	}
}

// keeperTarget is like target, and is the keeper site of every program.
//
//go:noinline
//go:nosplit
func keeperTarget(a, b uint64, p unsafe.Pointer) {
	if a == 1<<61 {
		sink = b + uint64(uintptr(p))
	}
}

var sink uint64

// args are the registers of target's arguments.
var args = map[string][3]vm.Reg{
	"amd64": {vm.RegCPU + 10, vm.RegCPU + 5, vm.RegCPU + 11},
	"arm64": {vm.RegCPU, vm.RegCPU + 1, vm.RegCPU + 2},
}[runtime.GOARCH]

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func load(t testing.TB, o Options) *Runtime {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("loading BPF needs root")
	}
	r, err := Load(o)
	if verifier, ok := errors.AsType[*ebpf.VerifierError](err); ok {
		t.Fatalf("%-30v", verifier)
	}
	must(r, err)(t)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func targetSite(t testing.TB, exe *os.File) vm.Site { return siteOf(t, exe, target, vm.Entry) }

func siteOf(t testing.TB, exe *os.File, function any, role vm.Role) vm.Site {
	pc := uint64(reflect.ValueOf(function).Pointer())
	for _, p := range must(elf.NewFile(exe))(t).Progs {
		if p.Type == elf.PT_LOAD && pc-p.Vaddr < p.Filesz {
			s := vm.Site{Offset: pc - p.Vaddr + p.Off, Text: make([]byte, 4), Role: role}
			must(exe.ReadAt(s.Text, int64(s.Offset)))(t)
			return s
		}
	}
	t.Fatal("the test binary is position-independent")
	return vm.Site{}
}

// install runs what write writes at each call of target.
func install(t testing.TB, r *Runtime, o InstallOptions, write func(a *vm.Asm)) *Instance {
	t.Helper()
	var a vm.Asm
	a.Registers(vm.RegFirst, 255)
	a.Count(vm.CountHits, vm.RegZero)
	a.Set(vm.RegShare, vm.Imm(vm.RecordBytes))
	write(&a)
	a.Exit()
	if o.Rate == 0 {
		o.Rate, o.Burst = 1, 1
	}
	return installCode(t, r, o, a.Code())
}

// installCode runs code at each call of target, and of keeperTarget once keepers are armed.
func installCode(t testing.TB, r *Runtime, o InstallOptions, code []vm.Insn) *Instance {
	t.Helper()
	exe := must(os.Open("/proc/self/exe"))(t)
	defer exe.Close()
	program := &vm.Program{Code: code, Sites: []vm.Site{targetSite(t, exe), siteOf(t, exe, keeperTarget, vm.Keeper)}}
	i := must(r.Install(os.Getpid(), exe, program, o))(t)
	if err := i.Arm(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(i.Close)
	return i
}

type received struct {
	vm.Header
	body []byte
}

func drain(t testing.TB, r *Runtime) (all []received) {
	t.Helper()
	if err := r.Flush(); err != nil {
		t.Fatal(err)
	}
	for {
		rec, err := r.Read()
		if errors.Is(err, ErrFlushed) {
			return all
		}
		all = append(all, parse(t, must(rec, err)(t).Data))
	}
}

func parse(t testing.TB, record []byte) received {
	r := received{body: record[vm.HeaderBytes:]}
	must(binary.Decode(record, binary.LittleEndian, &r.Header))(t)
	return r
}

func TestArithmeticAgreesWithGo(t *testing.T) {
	ops := map[vm.Op]func(x, y uint64) uint64{
		vm.OpAdd: func(x, y uint64) uint64 { return x + y },
		vm.OpSub: func(x, y uint64) uint64 { return x - y },
		vm.OpMul: func(x, y uint64) uint64 { return x * y },
		vm.OpDiv: func(x, y uint64) uint64 { return x / y },
		vm.OpAnd: func(x, y uint64) uint64 { return x & y },
		vm.OpOr:  func(x, y uint64) uint64 { return x | y },
		vm.OpXor: func(x, y uint64) uint64 { return x ^ y },
		vm.OpShl: func(x, y uint64) uint64 { return x << (y % 64) },
		vm.OpShr: func(x, y uint64) uint64 { return x >> (y % 64) },
		vm.OpSar: func(x, y uint64) uint64 { return uint64(int64(x) >> (y % 64)) },
		vm.OpMin: func(x, y uint64) uint64 { return min(x, y) },
	}
	r := load(t, Options{})
	install(t, r, InstallOptions{}, func(a *vm.Asm) {
		a.Begin(0, 8*int64(vm.OpConst))
		for op := range ops {
			a.Store(vm.Imm(vm.BlockAt+8*int64(op)), a.Calc(op, args[0], args[1]))
		}
		a.Emit(vm.KindWhole)
	})
	pairs := [][2]uint64{{7, 3}, {1 << 63, 1}, {^uint64(0), 70}, {0, ^uint64(0)}}
	for _, p := range pairs {
		target(p[0], p[1], nil)
	}
	records := drain(t, r)
	if len(records) != len(pairs) {
		t.Fatalf("%d records of %d calls", len(records), len(pairs))
	}
	for n, p := range pairs {
		for op, want := range ops {
			if got := binary.LittleEndian.Uint64(records[n].body[8*op:]); got != want(p[0], p[1]) {
				t.Errorf("op %d of %#x = %#x, want %#x", op, p, got, want(p[0], p[1]))
			}
		}
	}
}

// copyBytes copies target's a bytes at p, and notes b in the block.
func copyBytes(a *vm.Asm) {
	done := a.Label()
	a.Begin(0, 8)
	a.Store(vm.Imm(vm.BlockAt), args[1])
	a.Copy(args[2], args[0], done)
	a.Bind(done)
	a.Emit(vm.KindWhole)
}

func TestEveryThreadIsSeenAndKeepsItsOwnData(t *testing.T) {
	for name, o := range map[string]Options{"default": {}, "perf events": {PerfEvents: true}} {
		t.Run(name, func(t *testing.T) {
			const threads, calls, size = 32, 20, 3 * 4096
			r := load(t, o)
			i := install(t, r, InstallOptions{}, copyBytes)
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
			var wg sync.WaitGroup
			for thread := range byte(threads) {
				wg.Go(func() {
					runtime.LockOSThread()
					for range calls {
						pages := untouchedPages(t, size)
						pages[0] = thread // the other pages fault inside the capture
						target(size, uint64(thread), unsafe.Pointer(&pages[0]))
					}
				})
			}
			wg.Wait()
			records := drain(t, r)
			if c := i.Counters(); c.Hits != threads*calls || c.Captured != c.Hits || len(records) != threads*calls {
				t.Fatalf("%d records of %d calls; %+v", len(records), threads*calls, c)
			}
			for _, rec := range records {
				want := make([]byte, size)
				want[0] = rec.body[0]
				if !bytes.Equal(rec.body[8+vm.ItemHeaderBytes:], want) {
					t.Fatalf("thread %d's record holds other bytes", rec.body[0])
				}
			}
		})
	}
}

func TestUnmappedMemoryIsAFault(t *testing.T) {
	r := load(t, Options{})
	install(t, r, InstallOptions{}, copyBytes)
	target(8, 0, nil)
	var item vm.Item
	body := drain(t, r)[0].body[8:]
	must(binary.Decode(body, binary.LittleEndian, &item))(t)
	if item != (vm.Item{Len: 8, Tag: vm.TagFault}) || len(body) != vm.ItemHeaderBytes {
		t.Errorf("item %+v in %d bytes", item, len(body))
	}
}

func TestClosingFreesOpenCalls(t *testing.T) {
	for mode, want := range map[vm.Mode]Counters{vm.ModeSent: {Captured: 3}, vm.ModeHeld: {Unevaluated: 3}} {
		r := load(t, Options{})
		i := install(t, r, InstallOptions{}, func(a *vm.Asm) {
			a.Set(vm.RegGoroutine, vm.Imm(1))
			a.Begin(0, 2000)
			a.Open(mode, args[0], a.Here())
		})
		for depth := range uint64(3) {
			target(depth+1, 0, nil)
		}
		if u := r.Usage(); u.Calls != 3 {
			t.Errorf("mode %d: with three calls open, %+v", mode, u)
		}
		i.Close()
		if u, c := r.Usage(), i.Counters(); u != (Usage{}) || c.Open != 0 || c.Captured != want.Captured || c.Unevaluated != want.Unevaluated {
			t.Errorf("mode %d: once closed, %+v and %+v", mode, u, c)
		}
		if n := len(drain(t, r)); n != 2*int(want.Captured) {
			t.Errorf("mode %d: %d records, want an entry and an end for each captured call", mode, n)
		}
	}
}

func TestChangedTextIsNotAttached(t *testing.T) {
	r := load(t, Options{})
	exe := must(os.Open("/proc/self/exe"))(t)
	defer exe.Close()
	site := targetSite(t, exe)
	site.Text[0]++
	i := must(r.Install(os.Getpid(), exe, &vm.Program{Sites: []vm.Site{site}}, InstallOptions{Rate: 1, Burst: 1}))(t)
	if err := i.Arm(); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("Arm: %v", err)
	}
}

func untouchedPages(t testing.TB, size int) []byte {
	pages, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	return pages
}
