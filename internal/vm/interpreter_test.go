package vm_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/borescope/borescope/internal/vm"
)

// What each instruction does is tested in package bpf, against the kernel.

// flat is memory whose addresses are its indexes.
type flat []byte

func (f flat) Read(into []byte, addr uint64) bool {
	return addr < uint64(len(f)) && copy(into, f[addr:]) == len(into)
}

func stoppedClock() uint64 { return 0 }

func discard([]byte) bool { return true }

func newAsm() *vm.Asm {
	a := new(vm.Asm)
	a.Registers(vm.RegFirst, math.MaxUint8)
	return a
}

func ExampleMachine() {
	// Copy the five bytes that the first of the CPU's registers points to.
	a := newAsm()
	unreadable := a.Label()
	a.Begin(0, 0)
	a.Copy(vm.RegCPU, vm.Imm(5), unreadable)
	a.Emit(vm.KindWhole)
	a.Bind(unreadable)
	a.Exit()

	instance := vm.NewInstance(a.Code(), vm.Options{
		Now: stoppedClock,
		Send: func(record []byte) bool {
			fmt.Printf("%s\n", record[vm.HeaderBytes+vm.ItemHeaderBytes:][:5])
			return true
		},
	})
	err := new(vm.Machine).Run(instance, vm.Hit{Registers: []uint64{7}, Memory: flat("hello, world")})
	fmt.Println(instance.Counts[vm.CountCaptured], err)
	// Output:
	// world
	// 1 <nil>
}

// listHit is like a hit of a real probe: it copies a list of 20 nodes and a stack
// of as many frames, holds them as a call, and ends the call.
func listHit() (*vm.Instance, vm.Hit) {
	const nodes, nodeBytes = 20, 64
	memory := make(flat, (nodes+1)*nodeBytes)
	for n := 1; n < nodes; n++ {
		binary.LittleEndian.PutUint64(memory[n*nodeBytes:], uint64(n+1)*nodeBytes)
	}

	a := newAsm()
	node, next, drained, done := a.Label(), a.Label(), a.Label(), a.Label()
	a.Token(done)
	a.Peeked(vm.RegCPU, 8, done)
	a.Observe(vm.RegZero, vm.RegCPU)
	a.Begin(0, 8)
	a.Store(vm.Imm(vm.BlockAt), vm.RegCPU)
	a.Set(vm.RegShare, vm.Imm(vm.RecordBytes))
	a.Set(vm.RegStackTop, vm.Imm(len(memory)))
	a.Stack(vm.RegZero, vm.RegCPU)
	a.Follow(vm.FollowPointer, vm.RegZero, vm.BlockAt, 0, vm.RegZero, node)
	a.Call(vm.RegLink, next)
	a.Jump(drained)

	a.Bind(node)
	a.Follow(vm.FollowPointer, a.Copy(vm.RegAddr, vm.Imm(nodeBytes), next), 0, 0, vm.RegZero, node)
	a.Bind(next)
	a.Next()

	a.Bind(drained)
	a.Open(vm.ModeHeld, vm.RegCPU, done)
	a.Pop(vm.RegZero, done)
	a.Release(done)
	a.Bind(done)
	a.Exit()
	instance := vm.NewInstance(a.Code(), vm.Options{Now: stoppedClock, Send: discard})
	return instance, vm.Hit{Registers: []uint64{nodeBytes}, Memory: memory}
}

func TestHitsAllocateNothing(t *testing.T) {
	const runs = 100
	m := new(vm.Machine)
	instance, hit := listHit()
	allocations := testing.AllocsPerRun(runs-1, func() { _ = m.Run(instance, hit) }) // it adds a run to warm up
	// Each hit is counted for its series and for its record.
	if allocations != 0 || instance.Counts[vm.CountCaptured] != 2*runs {
		t.Errorf("%v allocations a hit; counts %v", allocations, instance.Counts)
	}
}

func BenchmarkHit(b *testing.B) {
	m := new(vm.Machine)
	instance, hit := listHit()
	b.ReportAllocs()
	for b.Loop() {
		_ = m.Run(instance, hit)
	}
}

func TestEndOfACallGoesBareWhenThereIsNoRoom(t *testing.T) {
	a := newAsm()
	done := a.Label()
	a.Begin(0, 0)
	a.Open(vm.ModeSent, a.New(vm.Imm(1)), done)
	a.Pop(vm.RegZero, done)
	a.Begin(0, 64)
	a.Emit(vm.KindReturned)
	a.Bind(done)

	var got []vm.Header
	headersOnly := func(record []byte) bool {
		var h vm.Header
		n, _ := binary.Decode(record, binary.LittleEndian, &h)
		if n == len(record) {
			got = append(got, h)
		}
		return n == len(record)
	}
	err := new(vm.Machine).Run(vm.NewInstance(a.Code(), vm.Options{Now: stoppedClock, Send: headersOnly}), vm.Hit{})
	want := []vm.Header{{Kind: vm.KindEntry, Call: 1}, {Kind: vm.KindReturned, Call: 1, Flags: vm.FlagBare}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestTokensComeBackAtTheRate(t *testing.T) {
	a := newAsm()
	limited := a.Label()
	a.Token(limited)
	a.Count(vm.CountCaptured, vm.RegZero)
	a.Bind(limited)

	var now uint64
	m := new(vm.Machine)
	instance := vm.NewInstance(a.Code(), vm.Options{Rate: 10, Burst: 3, Now: func() uint64 { return now }})
	for ; now <= 2e9; now += 1e6 {
		_ = m.Run(instance, vm.Hit{})
	}
	if got := instance.Counts[vm.CountCaptured]; got != 3+20 {
		t.Errorf("%d tokens in two seconds, want the burst and 20", got)
	}
}

// runNonsense requires only that a hit ends, with no panic.
func runNonsense(m *vm.Machine, code []vm.Insn) {
	instance := vm.NewInstance(code, vm.Options{Now: stoppedClock, Send: discard})
	_ = m.Run(instance, vm.Hit{Memory: nonsenseMemory})
	instance.AbandonAll()
}

var nonsenseMemory = make(flat, 2*vm.ItemBytes)

func TestNoCodeMakesTheMachinePanic(t *testing.T) {
	const insns = 40
	random := rand.New(rand.NewPCG(1, 0))
	edges := []int32{0, 8, -8, vm.ItemBytes, vm.RecordAt, vm.RecordBytes, vm.MemoryEnd, -vm.BlockAt, math.MaxInt32}
	m := new(vm.Machine)
	for range 3000 {
		code := make([]vm.Insn, insns)
		for n := range code {
			code[n] = vm.Insn{
				Op: vm.OpAdd + vm.Op(random.IntN(int(vm.OpForget))),
				A:  vm.Reg(random.IntN(5)), B: vm.Reg(random.IntN(5)), C: vm.Reg(random.IntN(9)),
				Target: uint32(n + 1 + random.IntN(3)),
				Imm:    edges[random.IntN(len(edges))] + random.Int32N(2)*(random.Int32N(200)-100),
			}
			if code[n].Op == vm.OpGoto || code[n].Op == vm.OpNext { // which would mostly loop until the bound
				code[n].Op = vm.OpCopy
			}
		}
		runNonsense(m, code)
	}
}

func FuzzMachine(f *testing.F) {
	seed, _ := binary.Append(nil, binary.LittleEndian, []vm.Insn{{Op: vm.OpBegin}, {Op: vm.OpCopy, Imm: 9}, {Op: vm.OpNext}})
	f.Add(seed)
	m := new(vm.Machine)
	f.Fuzz(func(_ *testing.T, data []byte) {
		code := make([]vm.Insn, len(data)/binary.Size(vm.Insn{}))
		_, _ = binary.Decode(data, binary.LittleEndian, code) // there are enough bytes
		runNonsense(m, code)
	})
}
