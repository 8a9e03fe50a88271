package bpf

import (
	"testing"
	"time"
	"unsafe"

	"github.com/borescope/borescope/internal/vm"
)

func TestFullRingCountsDrops(t *testing.T) {
	r := load(t, Options{RingBytes: 64 << 10})
	i := install(t, r, InstallOptions{}, copyBytes)
	var data [4096]byte
	for range 100 {
		target(uint64(len(data)), 0, unsafe.Pointer(&data))
	}
	c, records := i.Counters(), drain(t, r)
	if c.Dropped == 0 || c.Captured != uint64(len(records)) || c.Dropped+c.Captured != 100 {
		t.Errorf("%d records; %+v", len(records), c)
	}
}

func TestBucketAllowsItsBurst(t *testing.T) {
	r := load(t, Options{})
	i := install(t, r, InstallOptions{Rate: 1e-6, Burst: 5}, func(a *vm.Asm) {
		limited := a.Label()
		a.Token(limited)
		copyBytes(a)
		a.Bind(limited)
	})
	for range 100 {
		target(0, 0, nil)
	}
	if c := i.Counters(); c.Captured != 5 || c.RateLimited != 95 {
		t.Errorf("%+v", c)
	}
}

func TestRunawayProgramEnds(t *testing.T) {
	r := load(t, Options{})
	install(t, r, InstallOptions{}, func(a *vm.Asm) {
		stopped := a.Label()
		a.Begin(0, 0)
		again := a.Here()
		a.Peeked(args[2], 1, stopped)
		a.Jump(again)
		a.Bind(stopped)
		end := a.Label()
		a.Reread(a.New(vm.Imm(vm.TempAt)), args[2], end) // which still works
		a.Emit(vm.KindWhole)
		a.Bind(end)
		a.Jump(a.Here())
	})
	target(0, 0, unsafe.Pointer(new([2]int)))
	if records := drain(t, r); len(records) != 1 || records[0].Flags != vm.FlagStopped {
		t.Errorf("%+v", records)
	}
}

func TestSpendingWakesTheReaderOnce(t *testing.T) {
	r := load(t, Options{})
	i := install(t, r, InstallOptions{SteppedCost: time.Millisecond}, func(*vm.Asm) {})
	i.WakeAt(5 * time.Millisecond)
	for range 20 {
		target(0, 0, nil)
	}
	if rec := must(r.Read())(t); !rec.Spent || rec.Instance != i.ID() {
		t.Errorf("%+v", rec)
	}
	if more, c := drain(t, r), i.Counters(); len(more) != 0 || c.Spent != 20*time.Millisecond {
		t.Errorf("%d more records; %+v", len(more), c)
	}
}

func TestReadsOfAMissAreCharged(t *testing.T) {
	r := load(t, Options{})
	const trap = 6 * time.Microsecond
	i := install(t, r, InstallOptions{EmulatedCost: trap, SteppedCost: trap}, func(a *vm.Asm) {
		done := a.Label()
		a.Peeked(args[2], 8, done)
		a.Peeked(args[2], 8, done)
		a.Bind(done)
	})
	target(0, 0, unsafe.Pointer(new(int)))
	if c := i.Counters(); c.Spent != trap+2*time.Microsecond {
		t.Errorf("%+v", c)
	}
}
