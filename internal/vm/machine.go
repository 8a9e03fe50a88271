package vm

// Reg names one of the machine's 256 registers.
type Reg uint8

// Registers with a fixed use. The others hold garbage when a hit starts.
const (
	RegZero Reg = 0 // never written
	RegCPU  Reg = 1 // the first of the words of the kernel's pt_regs

	// The queued routine that is running.
	RegAddr  Reg = 35
	RegCount Reg = 36
	RegAux   Reg = 37
	RegDepth Reg = 38 // pointers that may still be followed
	RegRoot  Reg = 39 // the variable that pays for what is copied

	RegShare Reg = 40 // bytes that one root may use before the others have had theirs
	RegLink  Reg = 41 // where to go when the queue is empty

	// Set by the program, read by records and by pairing.
	RegGoroutine Reg = 42
	RegStackTop  Reg = 43
	RegBias      Reg = 44 // run-time address minus link-time address

	// The call that OpPop closed. OpOpen saves RegCallNote.
	RegCallDepth    Reg = 45
	RegCallMode     Reg = 46
	RegCallUnwound  Reg = 47
	RegCallNote     Reg = 48
	RegCallDuration Reg = 49

	regWide  Reg = 50 // the assembler's, for constants that do not fit Imm
	RegFirst Reg = 51 // the first that is free
)

// Scratch memory has three parts, in this order.
const (
	TempAt    = 0 // for the program to use as it likes
	TempBytes = 24 << 10

	KeptAt    = TempAt + TempBytes // saved with a held call and restored at its return
	KeptBytes = 512

	RecordAt    = KeptAt + KeptBytes
	RecordBytes = 64 << 10 // a call has two records, each up to this size
)

// Bounds on one hit.
const (
	ItemBytes = 32 << 10 // the most that one instruction reads
	MaxFrames = 64       // physical frames of a stack
	MaxSteps  = 1 << 17  // instructions, after which every read fails and the record is sent as it is
)

// PageInsns is the unit in which the kernel holds code.
const PageInsns = 256
