package record

import (
	"bytes"
	"slices"
	"sync"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var (
	notDumped = &probes.Note{
		Code: probes.SizeLimit, Reason: "it is beyond what a hit copies for a stack's frames; put a probe on this line",
	}
	notGo     = &probes.Note{Code: probes.Unsupported, Reason: "it is not Go code of the executable"}
	lostFrame = &probes.Note{Code: probes.SizeLimit, Reason: "its frame is beyond the part of the stack that was copied"}
)

// register returns a word of the dump's registers, or of those that were kept at a fault.
func (r *record) register(set int64, reg vm.Reg) uint64 {
	return r.word(r.layout.Dump.At + set + 8*int64(reg-vm.RegCPU))
}

// firstFrame returns the frame of the record's site.
func (r *record) firstFrame() physical {
	p := physical{frames: r.layout.Frames}
	if at := r.layout.Origin; at != nil && r.block != nil && r.word(*at) < uint64(len(r.schema.Origins)) {
		p.frames = r.schema.Origins[r.word(*at)]
	}
	if r.dump == nil {
		return p
	}
	regs := &r.schema.Binary.CPU.Regs
	p.at = capture.FrameAt{PC: r.register(capture.DumpRegisters, regs.PC) - r.Bias, Registers: true}
	p.sp = r.register(capture.DumpRegisters, regs.SP)
	if r.layout.Origin != nil && len(p.frames) > 0 {
		p.at.Line = p.frames[0].Line
	}
	if r.layout.Dump.Own == capture.OwnArguments {
		p.at.Registers, p.at.Arguments = false, true
		p.at.AtCall = r.register(capture.DumpRegisters, regs.Flags) == 0 // the planner's sign of a fault
	}
	return p
}

// unwind finds the return address of the last of some frames in the dump, and its caller's stack pointer, or returns zeros.
func (r *record) unwind(list []physical) (returnAddress, sp uint64, frameless bool) {
	p := &list[len(list)-1]
	if p.sp == 0 {
		return 0, 0, false
	}
	fn := r.schema.Binary.FuncAt(p.instruction())
	if fn == nil || fn.SPDelta(p.instruction()) < 0 {
		return 0, 0, false
	}
	// Where a call does not push its return address, a signal's fake call saves the link register in a frame of its own.
	const linkFrame = 16
	cpu, size := r.schema.Binary.CPU, uint64(fn.SPDelta(p.instruction()))
	at := p.sp + size
	switch sp = p.sp + size + uint64(cpu.Pushed); {
	case cpu.Pushed > 0:
	case size > 0:
		at = p.sp
	case len(list) == 1:
		return r.register(capture.DumpRegisters, cpu.Regs.LR), sp, true
	default:
		at = p.sp - linkFrame
	}
	if cpu.Pushed == 0 && p.interrupts() {
		sp += linkFrame
	}
	word := r.dump.memory(at, 8)
	if len(word) < 8 {
		return 0, 0, false
	}
	return le.Uint64(word), sp, size == 0
}

// Read makes a dump the memory that a frame's code runs over.
func (r *record) Read(into []byte, addr uint64) bool {
	return copy(into, r.joined(addr, int64(len(into)))) == len(into)
}

// constant returns what the executable has at an address, if the program cannot have changed it. A dump leaves that out.
func (r *record) constant(addr uint64, n int64) []byte {
	if !r.isDump {
		return nil
	}
	return r.schema.Binary.Constant(addr-r.Bias, int(n))
}

// frameRoots is the variables of one frame of a stack, on their way to being values.
type frameRoots struct {
	layout  *capture.Block
	roots   []*pendingRoot
	missing *probes.Note
}

// frameVariables finds the variables of a stack's first frames, as many as the probe asks for.
func (r *record) frameVariables(stack []shown) []frameRoots {
	if r.layout.Dump == nil {
		return nil
	}
	found := make([]frameRoots, min(len(stack), 1+r.schema.Limits.Frames))
	read := map[*physical]frameRecords{}
	for i := range found {
		switch s := stack[i]; {
		case i == 0 && r.layout.Dump.Own == capture.OwnNothing && !r.layout.Event.IsFailure(): // whose line may tell a secret
		case r.dump == nil && r.block == nil:
			found[i].missing = noRoom
		case r.dump == nil:
			found[i].missing = tooBig
		case s.in == nil || len(s.in.frames) == 0:
			found[i].missing = notGo
		case s.in.sp == 0:
			found[i].missing = lostFrame
		default:
			if _, ok := read[s.in]; !ok {
				read[s.in] = r.readFrame(s.in)
			}
			found[i] = read[s.in].of(s)
		}
	}
	return found
}

// frameRecords are what the code for one physical frame has sent.
type frameRecords struct {
	records []*record
	missing probes.Note
}

func (f frameRecords) of(s shown) frameRoots {
	i := slices.IndexFunc(f.records, func(r *record) bool {
		return len(r.layout.Frames) == s.depth && gobin.BaseName(r.layout.Frames[0].Function) == s.Function
	})
	if i < 0 {
		return frameRoots{missing: &f.missing}
	}
	return frameRoots{layout: f.records[i].layout, roots: f.records[i].roots(nil)}
}

var machines = sync.Pool{New: func() any { return new(vm.Machine) }}

// readFrame has a frame planned, and runs the plan over the dump.
func (r *record) readFrame(p *physical) (f frameRecords) {
	regs, at := &r.schema.Binary.CPU.Regs, p.at
	set := int64(capture.DumpRegisters)
	// The runtime's own frames lie between a fault and the hit, so that frame's registers were kept on the way.
	if r.register(capture.DumpFault, regs.PC) == at.PC+r.Bias && r.register(capture.DumpFault, regs.SP) == p.sp {
		set, at.Registers = capture.DumpFault, true
	}
	registers := make([]uint64, capture.DumpWords)
	for i := range registers {
		registers[i] = r.register(set, vm.RegCPU+vm.Reg(i))
	}
	registers[regs.PC-vm.RegCPU], registers[regs.SP-vm.RegCPU] = at.PC+r.Bias, p.sp

	planned := r.schema.Frames(at)
	f.missing = planned.Missing
	instance := vm.NewInstance(planned.Code, vm.Options{Now: func() uint64 { return r.Time }, Send: func(data []byte) bool {
		frame, err := parse(planned.Schema, bytes.Clone(data))
		if err == nil {
			frame.copies, frame.faults, frame.isDump = r.dump.copies, r.dump.faults, true
			f.records = append(f.records, frame)
		}
		return true
	}})
	machine := machines.Get().(*vm.Machine)
	defer machines.Put(machine)
	_ = machine.Run(instance, vm.Hit{Registers: registers, Memory: r.dump}) // the planner writes no unknown instruction
	return f
}

// addFrameVariables puts decoded frames in a snapshot.
func addFrameVariables(s *probes.Snapshot, own capture.Own, frames []frameRoots) {
	for i, frame := range frames {
		groups := map[capture.Group][]probes.Value{capture.Args: {}, capture.Locals: {}}
		putInGroups(groups, frame.roots)
		if frame.missing != nil && i == 0 {
			groups[capture.Args] = []probes.Value{{Name: "...", Unavailable: frame.missing}}
			groups[capture.Locals] = groups[capture.Args]
		}
		switch {
		case i > 0 && frame.missing != nil:
			s.Stack[i].Unavailable = frame.missing
		case i > 0:
			s.Stack[i].Variables = append(groups[capture.Args], groups[capture.Locals]...)
		case own == capture.OwnVariables:
			s.Args, s.Locals = groups[capture.Args], groups[capture.Locals]
		case own == capture.OwnArguments && frame.missing == nil:
			s.Args = groups[capture.Args]
		}
	}
}
