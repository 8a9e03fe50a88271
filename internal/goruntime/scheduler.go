package goruntime

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

var le = binary.LittleEndian

// Scheduler says where a build's runtime keeps its goroutines. It needs no DWARF:
// the collector needs descriptors of these structs, and code names the variables.
type Scheduler struct {
	// AllGs are link-time addresses, one of which is that of runtime.allgs.
	// That is the one that holds a slice of goroutines.
	AllGs []uint64
	// GBytes is how much of a runtime.g ParseG needs, and SudogBytes the same for ParseSudog.
	GBytes, SudogBytes int64
	// SyscallTick is the offset in runtime.m of a uint32 that differs from one system call to the next.
	SyscallTick int64

	bin     *gobin.Binary
	g       gOffsets
	sudog   struct{ g, channel, next int64 }
	reasons uint64 // the address of runtime.waitReasonStrings, or 0
}

type gOffsets struct {
	id, parent, status, reason, turns          int64
	stackLo, stackHi, sp, pc, lr, self         int64
	syscallSP, syscallPC, m                    int64
	waitSince, createdAt, start, sudog, labels int64
}

// ReadScheduler finds the offsets and addresses in a build.
func ReadScheduler(bin *gobin.Binary) (*Scheduler, error) {
	s := &Scheduler{bin: bin, AllGs: candidates(bin, "allgs", "runtime.allgadd")}
	g := findStruct(bin, "runtime.g")
	s.g = gOffsets{
		id: g.offset("goid"), status: g.offset("atomicstatus"), reason: g.offset("waitreason"), turns: g.offset("trackingSeq"),
		stackLo: g.offset("stack", "lo"), stackHi: g.offset("stack", "hi"),
		sp: g.offset("sched", "sp"), pc: g.offset("sched", "pc"), lr: g.offset("sched", "lr"), self: g.offset("sched", "g"),
		syscallSP: g.offset("syscallsp"), syscallPC: g.offset("syscallpc"), m: g.offset("m"),
		waitSince: g.offset("waitsince"), createdAt: g.offset("gopc"), start: g.offset("startpc"),
		sudog: g.offset("waiting"), labels: g.offset("labels"),
	}
	s.g.parent, _ = Member(g.Type, "parentGoid") // from Go 1.21

	sudog := findStruct(bin, "runtime.sudog")
	s.sudog.g, s.sudog.channel, s.sudog.next = sudog.offset("g"), sudog.offset("c"), sudog.offset("waitlink")
	if at, t := Member(sudog.Type, "c", "maybeTraceablePtr", "vu"); t != nil { // from Go 1.26
		s.sudog.channel = at
	}
	var tick *gobin.Type
	if _, m := Member(g.Type, "m"); m != nil {
		s.SyscallTick, tick = Member(m.Elem(), "syscalltick")
	}
	if !g.ok || !sudog.ok || tick == nil || len(s.AllGs) == 0 {
		return nil, errors.New("its runtime does not keep goroutines in a way that this agent knows")
	}
	s.GBytes, s.SudogBytes = g.Size, sudog.Size

	for _, addr := range candidates(bin, "waitReasonStrings", "runtime.goroutineheader", "runtime.waitReason.String") {
		if stringAt(bin, addr+2*WordBytes) == "GC assist marking" { // the first reason in every release
			s.reasons = addr
		}
	}
	return s, nil
}

// candidates returns the address of a variable of the runtime or, in a stripped
// build, all the addresses that are named by some functions that use it.
func candidates(bin *gobin.Binary, name string, users ...string) (list []uint64) {
	if addr, _, ok := bin.Global("runtime", name); ok {
		return []uint64{addr}
	}
	for _, user := range users {
		for _, fn := range bin.FuncsNamed(user) {
			list = append(list, bin.DataUsedBy(fn)...)
		}
	}
	return list
}

// stringAt returns a short string whose header and text are both in the file, or "".
func stringAt(bin *gobin.Binary, addr uint64) string {
	const longest = 100
	header, err := bin.Read(addr, 2*WordBytes)
	if err != nil || le.Uint64(header[LenAt:]) > longest {
		return ""
	}
	text, _ := bin.Read(le.Uint64(header), int(le.Uint64(header[LenAt:]))) // none with an error
	return string(text)
}

// G is what a runtime.g says. Its program counters are run-time addresses.
type G struct {
	ID, Parent       uint64
	Self             uint64 // its own address
	CreatedAt, Start uint64 // the return address of its go statement, and its function

	StackLo, StackHi uint64
	PC, SP, LR       uint64 // where it will go on; stale while it runs
	InSyscall        bool   // PC and SP are those that it entered the call with
	M                uint64
	Sudog            uint64 // the first of the list of channels that it waits on
	Labels           uint64
	WaitSince        int64 // see Collector.WaitingSince

	status        uint32
	reason, turns uint8
}

// ParseG reads the bytes of a runtime.g.
func (s *Scheduler) ParseG(b []byte) G {
	at := &s.g
	word := func(offset int64) uint64 { return le.Uint64(b[offset:]) }
	g := G{
		ID: word(at.id), Self: word(at.self), CreatedAt: word(at.createdAt), Start: word(at.start),
		StackLo: word(at.stackLo), StackHi: word(at.stackHi), PC: word(at.pc), SP: word(at.sp), LR: word(at.lr),
		M: word(at.m), Sudog: word(at.sudog), Labels: word(at.labels), WaitSince: int64(word(at.waitSince)),
		status: le.Uint32(b[at.status:]), reason: b[at.reason], turns: b[at.turns],
	}
	if at.parent != 0 {
		g.Parent = word(at.parent)
	}
	if sp := word(at.syscallSP); sp != 0 {
		g.PC, g.SP, g.LR, g.InSyscall = word(at.syscallPC), sp, 0, true
	}
	return g
}

// The other statuses of a goroutine.
const (
	statusIdle      = 0
	statusRunning   = 2
	statusSyscall   = 3
	statusDead      = 6
	statusCopyStack = 8
	statusPreempted = 9
	statusLeaked    = 10 // from Go 1.26
	statusDeadExtra = 11
)

func (g *G) is(statuses ...uint32) bool { return slices.Contains(statuses, g.status&^statusScanned) }

// Dead reports whether the g is not in use.
func (g *G) Dead() bool { return g.is(statusIdle, statusDead, statusDeadExtra) }

// Running reports whether the goroutine is on a thread, so that its stack cannot be read.
func (g *G) Running() bool { return g.is(statusRunning, statusCopyStack) }

// Waiting reports whether the goroutine is blocked in the runtime.
func (g *G) Waiting() bool { return g.is(statusWaiting, statusLeaked) }

// Blocked reports whether the goroutine is waiting or in a system call.
func (g *G) Blocked() bool { return g.Waiting() || g.is(statusSyscall) }

// Scanned reports whether the collector holds the goroutine, and so may be moving its stack.
func (g *G) Scanned() bool { return g.status&statusScanned != 0 }

// Same reports whether a later reading shows no sign that the goroutine has run or that its stack has moved.
func (g *G) Same(later G) bool {
	later.WaitSince = g.WaitSince // which the collector sets
	return *g == later
}

// StateKey is equal for goroutines whose State is.
func (g *G) StateKey() uint16 {
	key := uint16(g.status&^statusScanned) << 8
	if g.Waiting() {
		key |= uint16(g.reason)
	}
	return key
}

// State returns what the runtime prints beside a goroutine's number.
func (s *Scheduler) State(g *G) string {
	switch {
	case g.Running():
		return "running"
	case g.is(statusRunnable):
		return "runnable"
	case g.is(statusSyscall):
		return "syscall"
	case g.is(statusPreempted):
		return "preempted"
	case !g.Waiting():
		return "unknown"
	}
	if s.reasons != 0 {
		if reason := stringAt(s.bin, s.reasons+2*WordBytes*uint64(g.reason)); reason != "" {
			return reason
		}
	}
	return "waiting"
}

// Sudog is a goroutine's place in the queue of one channel.
type Sudog struct{ G, Channel, Next uint64 }

// ParseSudog reads the bytes of a runtime.sudog.
func (s *Scheduler) ParseSudog(b []byte) Sudog {
	return Sudog{G: le.Uint64(b[s.sudog.g:]), Channel: le.Uint64(b[s.sudog.channel:]), Next: le.Uint64(b[s.sudog.next:])}
}
