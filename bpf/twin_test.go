package bpf

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/binary"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"github.com/borescope/borescope/internal/vm"
)

var twinSeeds = flag.Uint64("twin-seeds", 30, "how many random programs to run through both interpreters")

func TestBothInterpretersSendTheSameRecords(t *testing.T) {
	r := load(t, Options{})
	for seed := range *twinSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { compareRandom(t, r, rand.NewPCG(seed, 0)) })
	}
}

func FuzzBothInterpreters(f *testing.F) {
	r := load(f, Options{})
	f.Add([]byte("each word of the input is one choice of the generator"))
	f.Fuzz(func(t *testing.T, input []byte) { compareRandom(t, r, &choices{input, rand.NewPCG(0, 0)}) })
}

// choices lets a fuzzer steer: each byte of its input alters one random number.
type choices struct {
	input []byte
	rest  rand.Source
}

func (c *choices) Uint64() uint64 {
	n := c.rest.Uint64()
	if len(c.input) > 0 {
		n ^= uint64(c.input[0]) * 0x0101010101010101
		c.input = c.input[1:]
	}
	return n
}

func compareRandom(t *testing.T, r *Runtime, source rand.Source) {
	const hits = 150
	random := rand.New(rand.NewPCG(source.Uint64(), 0))
	mem := newArena(t, random)
	code := generate(rand.New(source), mem)
	var calls []targetCall
	for range hits {
		p := unsafe.Pointer(&mem.bytes[mem.pointer(random)-mem.start()])
		calls = append(calls, targetCall{a: random.Uint64N(handlers), b: random.Uint64(), p: p, keeper: random.IntN(20) == 0})
	}
	compare(t, r, code, calls)
}

// Random programs open too few calls to reach an instance's bounds.
func TestBothInterpretersBoundOpenCallsAlike(t *testing.T) {
	r := load(t, Options{})
	for name, c := range map[string]struct {
		mode         vm.Mode
		bytes, calls int
	}{
		"calls":  {vm.ModeSent, 0, vm.InstanceCalls},
		"chunks": {vm.ModeHeld, 20 * vm.ChunkBytes, vm.InstanceChunksForValues},
	} {
		t.Run(name, func(t *testing.T) {
			const perHit = 256
			mem := newArena(t, rand.New(rand.NewPCG(0, 0)))
			var a vm.Asm
			a.Registers(vm.RegFirst, math.MaxUint8)
			a.Set(vm.RegGoroutine, args[1])
			a.Set(vm.RegBias, vm.RegZero)
			a.Set(vm.RegRoot, vm.RegZero)
			depth := a.New(vm.Imm(1))
			a.For(depth, vm.Imm(perHit+1), vm.Imm(1), func(next vm.Label) {
				a.If(vm.OpEq, args[0], vm.RegZero, func() {
					a.Begin(0, blockBytes)
					a.Read(a.New(vm.Imm(vm.BlockAt)), args[2], vm.Imm(blockBytes), next)
					a.Copy(args[2], vm.Imm(c.bytes), next)
					a.Open(c.mode, depth, next)
					a.Jump(next)
				})
				a.Pop(vm.RegZero, next)
				if c.mode == vm.ModeHeld {
					a.Release(next)
				}
			})
			var opening, closing []targetCall
			for goroutine := range uint64(c.calls/perHit + 2) {
				opening = append(opening, targetCall{b: goroutine, p: unsafe.Pointer(&mem.bytes[0])})
				closing = append(closing, targetCall{a: 1, b: goroutine})
			}
			if got := compare(t, r, a.Code(), append(opening, closing...)); got.Dropped == 0 {
				t.Errorf("the bound was not reached: %+v", got)
			}
		})
	}
}

// targetCall is the arguments of one call of target.
type targetCall struct {
	a, b   uint64
	p      unsafe.Pointer
	keeper bool // it is a call of keeperTarget instead
}

// compare runs code at each call in both interpreters, and returns the counts
// that they agree on.
func compare(t *testing.T, r *Runtime, code []vm.Insn, calls []targetCall) Counters {
	t.Helper()
	// Only the kernel bounds a hit's time, and a busy machine can make it do so.
	const slowHit, attempts = 20 * time.Millisecond, 10
	for attempt := 1; ; attempt++ {
		p := newPair(t, r, code)
		took, err := p.run(calls)
		p.kernel.Close()
		drain(t, r)
		if err == nil {
			return p.counts()
		}
		if took < slowHit || attempt == attempts {
			t.Fatal(err)
		}
	}
}

// pair is the same code, installed in both interpreters.
type pair struct {
	t       *testing.T
	runtime *Runtime
	kernel  *Instance
	twin    *vm.Instance
	sent    [][]byte // by the twin, since the last comparison
}

// machine is shared so that, like the kernel's, it has other programs' garbage.
var machine vm.Machine

func newPair(t *testing.T, r *Runtime, code []vm.Insn) *pair {
	const rate, burst = 1e-6, 20 // no token comes back during a test
	p := &pair{t: t, runtime: r, kernel: installCode(t, r, InstallOptions{Rate: rate, Burst: burst}, code)}
	start := time.Now()
	p.twin = vm.NewInstance(code, vm.Options{
		ID: p.kernel.ID(), Rate: rate, Burst: burst,
		Now: func() uint64 { return 1 + uint64(time.Since(start)) },
		Send: func(record []byte) bool {
			p.sent = append(p.sent, bytes.Clone(record))
			return true
		},
	})
	must(p, p.kernel.ArmKeepers())(t)
	p.twin.ArmKeepers()
	return p
}

// run returns the first difference, and how long the kernel took over the hit that showed it.
func (p *pair) run(calls []targetCall) (time.Duration, error) {
	for n, c := range calls {
		if n == len(calls)/2 { // which makes both forget
			p.kernel.DisarmKeepers()
			p.twin.DisarmKeepers()
			must(p, p.kernel.ArmKeepers())(p.t)
			p.twin.ArmKeepers()
		}
		call, role := target, vm.Entry
		if c.keeper {
			call, role = keeperTarget, vm.Keeper
		}
		start := time.Now()
		call(c.a, c.b, c.p)
		took := time.Since(start)

		var regs [vm.RegAddr]uint64
		regs[args[0]], regs[args[1]], regs[args[2]] = c.a, c.b, uint64(uintptr(c.p))
		err := machine.Run(p.twin, vm.Hit{Role: role, Registers: regs[vm.RegCPU:], Memory: ownMemory{}})
		if err == nil {
			err = p.difference(drain(p.t, p.runtime))
		}
		if err != nil {
			return took, fmt.Errorf("hit %d, target(%d, %#x, %p): %w", n, c.a, c.b, c.p, err)
		}
	}
	if kernel, twin := p.kernel.Series(), p.twin.Series(); !slices.Equal(kernel, twin) {
		return 0, fmt.Errorf("the series differ:\nC:  %v\nGo: %v", kernel, twin)
	}

	p.kernel.Disarm()
	p.twin.AbandonAll()
	unfinished := drain(p.t, p.runtime) // in the order of a hash map
	slices.SortFunc(unfinished, func(a, b received) int { return cmp.Compare(a.Call, b.Call) })
	if err := p.difference(unfinished); err != nil {
		return 0, fmt.Errorf("at the end: %w", err)
	}
	return 0, nil
}

// counts returns the twin's counters as the loader gives the kernel's.
func (p *pair) counts() Counters {
	c := p.twin.Counts
	return Counters{
		Hits: c[vm.CountHits], Filtered: c[vm.CountFiltered], Unevaluated: c[vm.CountUnevaluated],
		RateLimited: c[vm.CountRateLimited], Dropped: c[vm.CountDropped], Captured: c[vm.CountCaptured],
		Open: int64(p.twin.Open()), Marks: int64(p.twin.Marks()), LastReason: p.twin.LastReason, Forgotten: p.twin.Forgotten,
	}
}

func (p *pair) difference(kernel []received) error {
	sent := p.sent
	p.sent = nil
	if len(kernel) != len(sent) {
		return fmt.Errorf("C sent %d records and Go %d", len(kernel), len(sent))
	}
	for n := range kernel {
		c, twin := defined(kernel[n]), defined(parse(p.t, sent[n]))
		if c.Header != twin.Header || len(c.body) != len(twin.body) {
			return fmt.Errorf("record %d:\nC:  %+v and %d bytes\nGo: %+v and %d bytes",
				n, c.Header, len(c.body), twin.Header, len(twin.body))
		}
		for at := range c.body {
			if c.body[at] != twin.body[at] {
				return fmt.Errorf("record %d, from byte %d of its block:\nC:  %.32x\nGo: %.32x",
					n, at, c.body[at:], twin.body[at:])
			}
		}
	}
	k := p.kernel.Counters()
	shared := Counters{
		Hits: k.Hits, Filtered: k.Filtered, Unevaluated: k.Unevaluated, RateLimited: k.RateLimited,
		Dropped: k.Dropped, Captured: k.Captured, Open: k.Open, Marks: k.Marks, LastReason: k.LastReason, Forgotten: k.Forgotten,
	}
	if shared != p.counts() {
		return fmt.Errorf("the counters differ:\nC:  %+v\nGo: %+v", shared, p.counts())
	}
	return nil
}

// defined leaves out of a record what the interpreters need not agree on: which
// time it has, and the padding after its items.
func defined(r received) received {
	r.Time = min(r.Time, 1)
	for items := r.body[min(blockBytes, len(r.body)):]; len(items) >= vm.ItemHeaderBytes; {
		var item vm.Item
		_, _ = binary.Decode(items, binary.LittleEndian, &item) // there are enough bytes
		items = items[vm.ItemHeaderBytes:]
		if item.Tag != vm.TagFault {
			end, padded := min(int(item.Len), len(items)), min(int(item.Len+7)&^7, len(items))
			clear(items[end:padded])
			items = items[padded:]
		}
	}
	return r
}

//go:embed c
var cSource embed.FS

// Without this, an instruction that one interpreter lacks would pass as long as
// the generator never wrote it. It needs no root.
func TestEveryInstructionIsInBothInterpretersAndIsGenerated(t *testing.T) {
	var source []byte
	for _, name := range must(fs.Glob(cSource, "c/*"))(t) {
		source = append(source, must(cSource.ReadFile(name))(t)...)
	}
	names := map[vm.Op]string{}
	for _, m := range regexp.MustCompile(`#define (OP_\w+) (\d+)`).FindAllSubmatch(source, -1) {
		names[vm.Op(must(strconv.Atoi(string(m[2])))(t))] = string(m[1])
	}
	generated := map[vm.Op]bool{}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, insn := range generate(random, newArena(t, random)) {
			generated[insn.Op] = true
		}
	}

	for n := range math.MaxUint8 + 1 {
		op := vm.Op(n)
		name, declared := names[op]
		inC := declared && bytes.Contains(source, []byte("case "+name+":"))
		alone := vm.NewInstance([]vm.Insn{{Op: op, Target: 1}}, vm.Options{
			Now:  func() uint64 { return 0 },
			Send: func([]byte) bool { return true },
		})
		inGo := new(vm.Machine).Run(alone, vm.Hit{Memory: ownMemory{}}) == nil
		if inC != declared || inGo != declared || generated[op] != declared {
			t.Errorf("opcode %d %s: in the header: %t, in C: %t, in Go: %t, generated: %t",
				op, name, declared, inC, inGo, generated[op])
		}
	}
}
