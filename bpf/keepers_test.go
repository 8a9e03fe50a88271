package bpf

import (
	"encoding/binary"
	"math"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/borescope/borescope/internal/vm"
)

// A keeping program takes a key from its first argument. Where its pointer is
// readable it keeps the second argument in every word, and otherwise it gives
// up; both are for keeperTarget. With recallBit it sends what it recalls.
const recallBit = 1 << 48

func key(goroutine, depth, slot uint64) uint64 { return goroutine<<16 | depth<<8 | slot }

func keepingProgram() []vm.Insn {
	var a vm.Asm
	a.Registers(vm.RegFirst, math.MaxUint8)
	done := a.Label()
	field := func(shift, mask int64) vm.Reg {
		return a.Calc(vm.OpAnd, a.Calc(vm.OpShr, args[0], vm.Imm(shift)), vm.Imm(mask))
	}
	a.Set(vm.RegGoroutine, field(16, math.MaxUint32))
	depth, slot := field(8, math.MaxUint8), field(0, math.MaxUint8)
	for n := range 2 {
		a.If(vm.OpEq, slot, vm.Imm(n), func() {
			a.If(vm.OpNotBelow, args[0], vm.Imm(recallBit), func() {
				a.Count(vm.CountHits, vm.RegZero)
				a.Begin(0, vm.KeepBytes)
				a.Recall(n, depth, vm.Imm(vm.BlockAt), done)
				a.Emit(vm.KindWhole)
				a.Exit()
			})
			a.Peeked(args[2], 1, done)
			at := a.New(vm.RegZero)
			a.For(at, vm.Imm(vm.KeepBytes), vm.Imm(8), func(vm.Label) { a.Store(at, args[1]) })
			a.Keep(n, depth, vm.RegZero)
		})
	}
	a.Bind(done)
	a.Exit()
	return a.Code()
}

type keeping struct {
	*Instance
	t *testing.T
}

func newKeeping(t *testing.T, r *Runtime, o InstallOptions) keeping {
	o.Rate, o.Burst = 1, 1
	return keeping{installCode(t, r, o, keepingProgram()), t}
}

func (k keeping) arm() { must(k, k.ArmKeepers())(k.t) }

func keepValue(key, value uint64) { keeperTarget(key, value, unsafe.Pointer(&sink)) }

const missing = 0

func (k keeping) expect(when string, key, want uint64) {
	k.t.Helper()
	target(key|recallBit, 0, nil)
	got := uint64(missing)
	for _, r := range drain(k.t, k.runtime) {
		if r.Instance == k.ID() {
			got = wholeValue(k.t, r)
		}
	}
	if got != want {
		k.t.Errorf("%s: key %#x has %d, want %d", when, key, got, want)
	}
}

func wholeValue(t *testing.T, r received) uint64 {
	first := binary.LittleEndian.Uint64(r.body)
	for at := 0; at < vm.KeepBytes; at += 8 {
		if binary.LittleEndian.Uint64(r.body[at:]) != first {
			t.Fatalf("a mixture of values was recalled: %x", r.body)
		}
	}
	return first
}

func TestKeptValueBelongsToItsKey(t *testing.T) {
	r := load(t, Options{})
	k, other := newKeeping(t, r, InstallOptions{}), newKeeping(t, r, InstallOptions{})
	k.arm()
	keys := []uint64{key(1, 1, 0), key(2, 1, 0), key(1, 2, 0), key(1, 1, 1)}
	for _, key := range keys {
		k.expect("before it is kept", key, missing)
		keepValue(key, 7)
		keepValue(key, key+100)
	}
	other.arm()
	for _, key := range keys {
		k.expect("once it is kept", key, key+100)
		other.expect("in another probe", key, missing)
	}
}

func TestStaleValueIsNeverRecalled(t *testing.T) {
	for name, o := range map[string]Options{"default": {}, "perf events": {PerfEvents: true}} {
		t.Run(name, func(t *testing.T) {
			r := load(t, o)
			k, at := newKeeping(t, r, InstallOptions{}), key(1, 1, 0)
			k.arm()
			for _, c := range []struct {
				name string
				miss func()
			}{
				{"disarmed for a while", func() {
					k.DisarmKeepers()
					k.expect("disarmed", at, missing)
					keepValue(at, 2)
					k.arm()
				}},
				{"a failed read", func() { keeperTarget(at, 2, nil) }},
				{"no goroutine", func() { keepValue(key(0, 1, 0), 2) }},
				{"no machine", func() {
					setClaimed(t, r, 1)
					keepValue(at, 2)
					setClaimed(t, r, 0)
				}},
			} {
				keepValue(at, 1)
				k.arm() // which changes nothing while they are armed
				k.expect("before "+c.name, at, 1)
				c.miss()
				k.expect("after "+c.name, at, missing)
			}
			if c := k.Counters(); c.Forgotten != 3 || c.Dropped != 0 {
				t.Errorf("%+v", c)
			}
		})
	}
}

// setClaimed makes every machine look busy, or free.
func setClaimed(t *testing.T, r *Runtime, claimed byte) {
	machines := r.objects.Machines
	state := make([]byte, machines.ValueSize())
	state[0] = claimed
	for index := range machines.MaxEntries() {
		must(index, machines.Put(index, state))(t)
	}
}

func TestKeepersAreChargedAndComeAndGoByThemselves(t *testing.T) {
	const trap = time.Millisecond
	r := load(t, Options{})
	k, at := newKeeping(t, r, InstallOptions{SteppedCost: trap}), key(1, 1, 0)
	keepValue(at, 1)
	k.expect("with only the entries armed", at, missing)

	k.arm()
	k.DisarmEntries()
	keepValue(at, 2)
	must(k, k.Arm())(t)
	k.expect("kept while the entries were disarmed", at, 2)
	c := k.Counters()
	if c.Hits != 2 || c.Traps != 3 || c.KeeperTraps != 1 || c.KeeperSpent/trap != 1 || c.Spent/trap != 3 {
		t.Errorf("%+v", c)
	}

	k.Disarm()
	keepValue(at, 3)
	if c, u := k.Counters(), r.Usage(); c.KeeperTraps != 1 || u.Keeps != 0 {
		t.Errorf("once disarmed: %+v and %+v", c, u)
	}
}

func TestKeepersAreArmedAllOrNone(t *testing.T) {
	k := newKeeping(t, load(t, Options{}), InstallOptions{Skip: func(s vm.Site) bool { return s.Role == vm.Keeper }})
	if k.ArmKeepers() == nil {
		t.Error("the keepers count as armed, though one is left out")
	}
}

func TestEvictionLosesValuesAndNeverMixesThem(t *testing.T) {
	const threads, lag = 4, 64
	r := load(t, Options{})
	k := newKeeping(t, r, InstallOptions{})
	k.arm()
	each := 2 * uint64(keepEntries(runtime.NumCPU())) / threads
	var wg sync.WaitGroup
	for thread := range uint64(threads) {
		wg.Go(func() {
			runtime.LockOSThread()
			first := 1 + thread*each
			for n := range each {
				keepValue(key(first+n, 1, 0), first+n)
				if n%lag == 0 { // ask for a new value, and for one that is near its eviction
					target(key(first+n, 1, 0)|recallBit, 0, nil)
					target(key(first+n-min(n, each/2), 1, 0)|recallBit, 0, nil)
				}
			}
		})
	}
	wg.Wait()
	records := drain(t, r)
	for _, rec := range records {
		if got := wholeValue(t, rec); got != rec.Goroutine {
			t.Fatalf("goroutine %d recalled the value of %d", rec.Goroutine, got)
		}
	}
	if u := r.Usage(); len(records) < int(threads*each/lag/2) || u.Keeps > int(keepEntries(runtime.NumCPU())) {
		t.Errorf("%d values were recalled; %+v", len(records), u)
	}
	keepValue(key(1, 1, 1), 9)
	k.expect("in a full map", key(1, 1, 1), 9)
}

// The links of a watchdog that ends are closed in no fixed order.
func TestStaleValueIsNotRecalledWhileTheLinksGo(t *testing.T) {
	for name, end := range map[string]func(*Runtime){
		"revoked": (*Runtime).Revoke,
		"killed":  func(r *Runtime) { _ = syscall.Kill(int(r.leases.watchdogPID.Load()), syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			r := load(t, Options{})
			// One has its keepers attached after its entries, and the other before.
			newKeeping(t, r, InstallOptions{}).arm()
			k := newKeeping(t, r, InstallOptions{})
			k.Disarm()
			k.arm()
			must(k, k.Arm())(t)

			at := key(1, 1, 0)
			for n, gone := uint64(1), false; !gone; n++ {
				keepValue(at, n)
				target(at|recallBit, 0, nil)
				records := drain(t, r)
				for _, rec := range records {
					if got := wholeValue(t, rec); got != n {
						t.Fatalf("call %d recalled the value of call %d", n, got)
					}
				}
				if n == 1 {
					if len(records) != 2 {
						t.Fatalf("%d probes recalled the first value, want both", len(records))
					}
					go end(r)
				}
				select {
				case <-r.Lapsed():
					gone = true
				default:
				}
			}
		})
	}
}
