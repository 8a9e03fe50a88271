package vm

import (
	"encoding/binary"
	"fmt"
)

var le = binary.LittleEndian

const wordBytes = 8

// Memory is the address space of a target.
type Memory interface {
	// Read fills into, which is not empty, with the bytes at addr. It says
	// whether all of them could be read.
	Read(into []byte, addr uint64) bool
}

// Hit is a thread of a target at a site.
type Hit struct {
	Start     uint32   // in the code; see Site.Start
	Role      Role     // of the site
	Registers []uint64 // the words of the kernel's pt_regs, which go to RegCPU and on
	Memory    Memory
}

// Machine is the interpreter in Go. The zero value is ready. It is large, so
// keep one for all the hits of a goroutine, whatever their instance.
type Machine struct {
	regs [256]uint64

	instance *Instance
	target   Memory
	stopped  bool // past the bound on steps: reads fail from here on
	latePops int  // that it has tried since
	kept     bool // the hit has run an OpKeep

	call  call   // the one last opened or popped
	used  uint32 // the end of the record in scratch
	tasks scheduler

	window [WindowBytes]byte // for reads that do not go to scratch
	// The slack lets the longest access start at MemoryEnd, as in the kernel.
	scratch [MemoryEnd + ItemBytes]byte
}

// exited is the program counter of a hit that has ended. It is in no code.
const exited = ^uint32(0)

// Run runs one hit to its end. No code can make it panic or run for ever, and
// its only error is an instruction that does not exist.
func (m *Machine) Run(in *Instance, hit Hit) error {
	m.instance, m.target, m.stopped, m.latePops, m.kept = in, hit.Memory, false, 0, false
	copy(m.regs[RegCPU:RegAddr], hit.Registers)

	var err error
	pc := hit.Start
	for round := 0; round <= LastRound && uint64(pc) < uint64(len(in.code)); round++ {
		if round >= MaxRounds {
			m.stopped = true
			m.flag(FlagStopped)
		}
		pc, err = m.round(in.code, pc) // an error ends the hit
	}
	if hit.Role == Keeper && (!m.kept || m.stopped) {
		in.forget()
	}
	return err
}

// round runs the steps of one round from pc, and returns where to go on.
func (m *Machine) round(code []Insn, pc uint32) (uint32, error) {
	page := pc / PageInsns
	for range RoundSteps {
		if pc/PageInsns != page || uint64(pc) >= uint64(len(code)) {
			break
		}
		insn := &code[pc]
		pc++
		a := &m.regs[insn.A]
		x := m.regs[insn.B]
		y := m.regs[insn.C] + uint64(insn.Imm)
		jump := false

		switch insn.Op {
		case OpExit:
			return exited, nil
		case OpAdd:
			*a = x + y
		case OpSub:
			*a = x - y
		case OpMul:
			*a = x * y
		case OpDiv:
			*a = divide(x, y)
		case OpAnd:
			*a = x & y
		case OpOr:
			*a = x | y
		case OpXor:
			*a = x ^ y
		case OpShl:
			*a = x << (y % 64)
		case OpShr:
			*a = x >> (y % 64)
		case OpSar:
			*a = uint64(int64(x) >> (y % 64))
		case OpMin:
			*a = min(x, y)
		case OpConst:
			*a = uint64(insn.Target)<<32 | uint64(uint32(insn.Imm))

		case OpEq:
			jump = x == y
		case OpNe:
			jump = x != y
		case OpBelow:
			jump = x < y
		case OpNotBelow:
			jump = x >= y
		case OpLess:
			jump = int64(x) < int64(y)
		case OpNotLess:
			jump = int64(x) >= int64(y)
		case OpCall:
			*a = uint64(pc)
			jump = true
		case OpGoto:
			pc = uint32(x)

		case OpLoad:
			*a = m.load(x+uint64(insn.Imm), uint64(insn.C))
		case OpStore:
			m.store(x+uint64(insn.Imm), *a)
		case OpPeek:
			jump = !m.peek(a, x+uint64(insn.Imm), uint64(insn.C))
		case OpRead:
			jump = m.stopped || !m.readToScratch(*a, x, y)
		case OpReread:
			jump = !m.readToScratch(*a, x, 2*wordBytes)

		case OpBegin:
			m.begin(insn.Target, uint32(insn.Imm))
		case OpCopy:
			*a = m.copyItem(x, y)
			jump = *a == 0
		case OpFollow:
			m.follow(insn)
		case OpNext:
			pc = m.nextTask()
		case OpStack:
			if last := m.copyStack(x, y); insn.A != RegZero {
				*a = last
			}
		case OpEmit:
			m.emit(Kind(insn.Imm))

		case OpCount:
			m.instance.count(Counter(insn.A), y)
		case OpToken:
			jump = !m.instance.takeTokenFrom(&m.instance.bucket)
		case OpObserve:
			m.instance.countDelivery(m.observe(x, insn.A != 0, int64(y)))

		case OpIdle:
			jump = m.instance.Open() == 0
		case OpOpen:
			m.openCall(Mode(insn.A), uint32(x), insn.Target)
		case OpPop:
			jump = !m.popCall(y)
		case OpAbandon:
			m.instance.abandon(&m.call)
		case OpRelease:
			jump = !m.send(KindEntry)
			m.instance.countDelivery(!jump)

		case OpKeep:
			m.keep(*a, x, y)
		case OpRecall:
			jump = !m.recall(*a, x, y)
		case OpForget:
			m.instance.forget()

		case OpHint:
			m.setHint(x, *a, y)
		case OpFindHint:
			jump = !m.findHint(x, *a, y)
		case OpIsOpen:
			jump = m.isOpen(uint32(x), uint32(y))
		case OpTokenFor:
			jump = !m.instance.takeTokenFor(x, a)

		case OpMark:
			jump = !m.setMark(x, y)
		case OpFindMark:
			jump = !m.findMark(x, y)
		case OpUnmark:
			delete(m.instance.marks, x)
		case OpClock:
			*a = m.instance.options.Now()

		default:
			return exited, fmt.Errorf("vm: instruction %d has the unknown opcode %d", pc-1, insn.Op)
		}
		if jump {
			pc = insn.Target
		}
	}
	return pc, nil
}

func divide(x, y uint64) uint64 {
	if y == 0 {
		return 0
	}
	return x / y
}

func (in *Instance) count(c Counter, reason uint64) {
	if reason != 0 {
		in.LastReason = uint32(reason)
	}
	if c < Counters {
		in.Counts[c]++
	}
}
