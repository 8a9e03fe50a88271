package vm

// Insn is one instruction. Below, a is the register A, x the value of register
// B, and y the value of register C plus Imm.
type Insn struct {
	Op      Op
	A, B, C Reg
	Target  uint32 // where to go on a jump or a failure
	Imm     int32
}

// Op is what an instruction does.
type Op uint8

// Arithmetic, on unsigned 64-bit words: a = x OP y.
const (
	OpExit Op = iota // ends the hit; zero, so that running off a program ends it too
	OpAdd
	OpSub
	OpMul
	OpDiv // a = 0 if y is 0, as in BPF
	OpAnd
	OpOr
	OpXor
	OpShl // y is taken modulo 64, here and in the next two
	OpShr
	OpSar
	OpMin
	OpConst // a = Target<<32 | uint32(Imm)

	// Jumps, to Target if x OP y.
	OpEq
	OpNe
	OpBelow
	OpNotBelow
	OpLess // signed, like the next
	OpNotLess
	OpCall // a = the next instruction; jump to Target
	OpGoto // jump to x

	// Memory. A read of the target that fails jumps to Target.
	OpLoad  // a = the C bytes of scratch memory at x+Imm
	OpStore // the 8 bytes of scratch memory at x+Imm = a
	OpPeek  // a = the C bytes of the target's memory at x+Imm
	OpRead  // scratch memory at a = the y bytes of the target's memory at x
	// OpReread is OpRead of two words that the hit has copied. It is the one read that a stopped
	// hit may make, so that what it has copied is checked even then.
	OpReread

	// Records.
	OpBegin  // start a record for capture number Target, with a block of Imm bytes
	OpCopy   // append the y bytes of the target's memory at x as an item; a = where they are in scratch memory
	OpFollow // queue the routine at Target for the reference in scratch memory at x; see Follow
	OpNext   // run the next queued routine, or jump to RegLink if there is none
	OpStack  // append the stack: the return address x, if not 0, and those on the chain from frame pointer y; see Asm.StackTo
	OpEmit   // send the record, as kind Imm

	// Accounting.
	OpCount   // add one to counter A; y, if not 0, says why a condition was not evaluated
	OpToken   // take a token from the bucket, or count the hit as rate-limited and jump to Target
	OpObserve // count the hit in the series whose label is at x in scratch memory; if A is not 0, with the value y

	// Pairing. The open calls of a goroutine form a stack, ordered by depth.
	OpIdle    // jump to Target if the instance has no open call
	OpOpen    // open a call at depth x, in Mode A; Target is where to go if it is unwound; register C is for the agent
	OpPop     // close the innermost call if its depth is at least y and load the RegCall registers, or jump to Target
	OpAbandon // report the call just popped as unfinished
	OpRelease // send the entry record of the held call just popped, or count it as dropped and jump to Target

	// Keeping. The key is RegGoroutine, the depth x and the slot a.
	OpKeep   // save the KeepBytes of scratch memory at y
	OpRecall // bring them back to scratch memory at y, or jump to Target
	OpForget // make all that the instance has kept missing

	// Marking. The owner is x.
	OpMark     // save the MarkBytes of scratch memory at y, or jump to Target
	OpFindMark // bring them back to scratch memory at y, or jump to Target
	OpUnmark   // remove them
	OpClock    // a = the time, as in a Header; if y is not 0, plus the cost of this hit's trap

	// What an instance shares with its kin. A hint's key is the owner x and the subject a.
	OpHint     // save the KeepBytes of scratch memory at y
	OpFindHint // bring them back to scratch memory at y, or jump to Target
	OpIsOpen   // jump to Target if instance x has a call open at depth y on RegGoroutine
	OpTokenFor // OpToken from the bucket of origin x; a = its hits that were limited since the last token
)

// Follow says how OpFollow reads a reference. It is the instruction's A. The
// low half of Imm is added to x, and the high half is the limit on a length.
// The routine starts with RegAddr, RegCount, RegAux and RegDepth set.
type Follow uint8

// A nil or empty reference is not followed.
const (
	FollowPointer   Follow = 0 // RegAddr is the word; RegCount is 1; RegAux is register C
	FollowSequence  Follow = 1 // likewise, with the next word, limited, as RegCount
	FollowInterface Follow = 2 // RegAux is the first word and RegAddr the second
	FollowDeeper    Follow = 4 // added to the above: costs one of RegDepth, and stops at 0
)

// How OpFollow's Imm holds an offset and a limit.
const (
	followLimitShift = 16
	followMax        = 1<<followLimitShift - 1
)

// Counter says what became of a hit.
type Counter uint8

// Every hit ends in exactly one of the counters after CountHits.
const (
	CountHits Counter = iota
	CountFiltered
	CountUnevaluated
	CountRateLimited
	CountDropped
	CountCaptured

	Counters = iota
)

// Mode says what an open call has done with its entry record.
type Mode uint8

// Modes of a call.
const (
	ModeSent Mode = iota // it has its token, and the record is sent
	ModeHeld             // the return decides, so Kept and the record wait in the kernel
)

// ReasonUnfinished is the reason that the machine itself gives for a held call
// whose end was never seen. A program's own reasons come after it.
const ReasonUnfinished = 1
