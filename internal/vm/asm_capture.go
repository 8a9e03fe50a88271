package vm

// Load reads up to 8 bytes of scratch memory.
func (a *Asm) Load(dst Reg, addr Operand, size int64) {
	a.emit(a.encodeAccess(OpLoad, dst, addr, size))
}

// Loaded is Load into a temporary register.
func (a *Asm) Loaded(addr Operand, size int64) Reg {
	r := a.Temp()
	a.Load(r, addr, size)
	return r
}

// Store writes 8 bytes of scratch memory, so a narrower value's neighbour
// above must be written after it.
func (a *Asm) Store(addr Operand, src Reg) { a.emit(a.encodeAccess(OpStore, src, addr, wordBytes)) }

// Peek reads up to 8 bytes of the target's memory.
func (a *Asm) Peek(dst Reg, addr Operand, size int64, fail Label) {
	a.emitTo(a.encodeAccess(OpPeek, dst, addr, size), fail)
}

// Peeked is Peek into a temporary register.
func (a *Asm) Peeked(addr Operand, size int64, fail Label) Reg {
	r := a.Temp()
	a.Peek(r, addr, size, fail)
	return r
}

// Read copies n bytes of the target's memory into scratch memory.
func (a *Asm) Read(to, from Reg, n Operand, fail Label) {
	a.emitTo(a.encode(OpRead, to, from, n), fail)
}

// Reread copies two words that the hit has already copied into scratch memory.
func (a *Asm) Reread(to, from Reg, fail Label) {
	a.emitTo(a.encode(OpReread, to, from, RegZero), fail)
}

// Begin starts a record.
func (a *Asm) Begin(capture int, blockBytes int64) {
	a.emit(Insn{Op: OpBegin, Target: uint32(capture), Imm: int32(blockBytes)})
}

// Copy appends n bytes of the target's memory to the record, and returns a
// temporary register that says where they are in scratch memory. It also goes
// to fail when the routine is put off until the other roots have had their
// share, in which case the routine is run again from its start.
func (a *Asm) Copy(from Reg, n Operand, fail Label) Reg {
	at := a.Temp()
	a.emitTo(a.encode(OpCopy, at, from, n), fail)
	return at
}

// Follow queues a routine for the reference in scratch memory at base+offset.
func (a *Asm) Follow(how Follow, base Reg, offset, limit int64, aux Reg, routine Label) {
	if uint64(offset|limit) > followMax {
		panic("vm: a reference's offset or limit does not fit")
	}
	packed := int32(limit<<followLimitShift | offset)
	a.emitTo(Insn{Op: OpFollow, A: Reg(how), B: base, C: aux, Imm: packed}, routine)
}

// KeepOnOnePage skips to the next page unless the next n instructions fit on this one.
// A loop that lies across two pages ends two more rounds each time.
func (a *Asm) KeepOnOnePage(n uint32) {
	if a.PC()%PageInsns+n <= PageInsns {
		return
	}
	start := a.Label()
	for a.Jump(start); a.PC()%PageInsns != 0; {
		a.Exit()
	}
	a.Bind(start)
}

// Next ends a queued routine.
func (a *Asm) Next() { a.emit(Insn{Op: OpNext}) }

// Stack appends the stack to the record.
func (a *Asm) Stack(returnAddress, framePointer Reg) { a.StackTo(RegZero, returnAddress, framePointer) }

// StackTo is Stack, and sets last to the last frame record that it read, or 0.
// A later Stack in the same record goes on with the list.
func (a *Asm) StackTo(last, returnAddress, framePointer Reg) {
	a.Do(OpStack, last, returnAddress, framePointer)
}

// Emit sends the record.
func (a *Asm) Emit(k Kind) { a.emit(Insn{Op: OpEmit, Imm: int32(k)}) }

// Count adds one to a counter. A reason other than 0 is kept as the last.
func (a *Asm) Count(c Counter, reason Operand) { a.Do(OpCount, Reg(c), RegZero, reason) }

// Observe counts the hit in a series, with a signed value unless that is nil.
func (a *Asm) Observe(label Reg, value Operand) {
	const withoutValue, withValue = 0, 1
	if value == nil {
		a.Do(OpObserve, withoutValue, label, RegZero)
	} else {
		a.Do(OpObserve, withValue, label, value)
	}
}

// Token goes to limited unless the rate limit allows a snapshot.
func (a *Asm) Token(limited Label) { a.emitTo(Insn{Op: OpToken}, limited) }

// Idle goes to l if the instance has no open call.
func (a *Asm) Idle(l Label) { a.emitTo(Insn{Op: OpIdle}, l) }

// Open opens a call on the current goroutine.
func (a *Asm) Open(m Mode, depth Reg, unwound Label) { a.OpenWatched(m, depth, RegZero, unwound) }

// OpenWatched is Open with a witness: a word by which the agent can tell, from
// outside, whether the call goes on.
func (a *Asm) OpenWatched(m Mode, depth, witness Reg, unwound Label) {
	a.emitTo(Insn{Op: OpOpen, A: Reg(m), B: depth, C: witness}, unwound)
}

// Pop closes the goroutine's innermost call, if it is at depth or deeper.
func (a *Asm) Pop(depth Operand, none Label) {
	a.emitTo(a.encode(OpPop, RegZero, RegZero, depth), none)
}

// Abandon reports the call just popped as unfinished.
func (a *Asm) Abandon() { a.emit(Insn{Op: OpAbandon}) }

// Release sends the entry record of the held call just popped.
func (a *Asm) Release(dropped Label) { a.emitTo(Insn{Op: OpRelease}, dropped) }

// Keep saves the KeepBytes of scratch memory at an offset, for a later hit in
// the frame that is at depth on the goroutine RegGoroutine. It belongs in a
// Keeper site that dominates that hit.
//
// If it cannot store, or the site ends without a Keep, the machine forgets by
// itself. A site that runs only some of its Keeps must call Forget.
func (a *Asm) Keep(slot int, depth Reg, at Operand) {
	defer a.Scope()()
	a.Do(OpKeep, a.New(Imm(slot)), depth, at)
}

// Recall brings back what Keep last saved under the same key, to scratch memory
// at an offset. It goes to missing, with garbage there, if the value was evicted
// or if a run of any keeper may have been missed since.
func (a *Asm) Recall(slot int, depth Reg, at Operand, missing Label) {
	defer a.Scope()()
	a.emitTo(a.encode(OpRecall, a.New(Imm(slot)), depth, at), missing)
}

// Forget makes all that the instance has kept missing, on every goroutine.
func (a *Asm) Forget() { a.emit(Insn{Op: OpForget}) }
