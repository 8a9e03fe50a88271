package vm

// A mark is MarkBytes that a program has for one goroutine, from hit to hit: that
// it is inside a certain call, or how far its recording has come. Its owner is any
// word. A Marked site runs only if the goroutine's own address owns a mark.
//
// Unlike a kept value, a mark is never evicted: the program removes it, and is told
// when there is no room for one. In the kernel all of an instance's marks go missing
// when a site may have been passed unseen, as when its return sites are detached.
//
// A mark's first word is the machine's, and reads as 0.

// Marks returns how many marks the instance has.
func (in *Instance) Marks() int { return len(in.marks) }

func (m *Machine) setMark(owner, at uint64) bool {
	if at > MemoryEnd {
		return false
	}
	in := m.instance
	clear(m.scratch[at:][:wordBytes])
	if in.marks[owner] == nil {
		if len(in.marks) >= InstanceMarks {
			return false
		}
		in.marks[owner] = new([MarkBytes]byte)
	}
	copy(in.marks[owner][:], m.scratch[at:])
	return true
}

func (m *Machine) findMark(owner, at uint64) bool {
	mark := m.instance.marks[owner]
	if mark == nil || at > MemoryEnd {
		return false
	}
	copy(m.scratch[at:], mark[:])
	return true
}

// Mark saves the MarkBytes of scratch memory at an offset as an owner's mark, or goes to full.
func (a *Asm) Mark(owner Reg, at Operand, full Label) {
	a.emitTo(a.encode(OpMark, RegZero, owner, at), full)
}

// FindMark brings an owner's mark to scratch memory at an offset, or goes to none.
func (a *Asm) FindMark(owner Reg, at Operand, none Label) {
	a.emitTo(a.encode(OpFindMark, RegZero, owner, at), none)
}

// Unmark removes an owner's mark, if it has one.
func (a *Asm) Unmark(owner Reg) { a.Do(OpUnmark, RegZero, owner, RegZero) }

// Clock reads the time.
func (a *Asm) Clock(dst Reg) { a.Do(OpClock, dst, RegZero, RegZero) }

// ClockAfterTrap is Clock, plus what the kernel takes to enter and leave this hit's trap.
func (a *Asm) ClockAfterTrap(dst Reg) { a.Do(OpClock, dst, RegZero, Imm(1)) }
