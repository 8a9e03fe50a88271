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
	RegCallUnwound  Reg = 46
	RegCallNote     Reg = 47
	RegCallDuration Reg = 48

	regWide  Reg = 49 // the assembler's, for constants that do not fit Imm
	RegLeaf  Reg = 50 // the first of those that belong to the running Asm.Subroutine
	RegFirst Reg = 62 // the first that is free
)

// Scratch memory has three parts, in this order.
const (
	TempAt    = 0 // for the program to use as it likes
	TempBytes = 24 << 10

	KeptAt    = TempAt + TempBytes // saved with a held call and restored at its return
	KeptBytes = 512

	RecordAt    = KeptAt + KeptBytes
	RecordBytes = 64 << 10 // a call has two records, each up to this size

	MemoryEnd = RecordAt + RecordBytes
)

// KeepBytes is how much scratch memory OpKeep saves under one key.
const KeepBytes = 256

// MarkBytes is the size of a mark, and InstanceMarks how many one instance may have.
const (
	MarkBytes     = 512
	InstanceMarks = 1 << 14
)

// MaxRepeats is the most that OpTokenFor counts.
const MaxRepeats = 1 << 30

// Bounds on one hit.
const (
	ItemBytes = 32 << 10 // the most that one instruction reads
	MaxFrames = 64       // physical frames of a stack
	MaxSteps  = 1 << 17  // instructions, after which reads fail and the record is sent as it is
)

// Steps are counted in rounds. A round is the steps that share one look-up of a
// page of code, so it ends early when it leaves its page.
const (
	PageInsns  = 256 // the unit in which the kernel holds code
	RoundSteps = 32
	MaxRounds  = MaxSteps / RoundSteps
	// LastRound ends a hit wherever it is. Between MaxRounds and here, a stopped
	// program finishes its loops and sends its record.
	LastRound = 4 * MaxRounds
	// LatePops is how many calls a stopped hit may still close. A recording's last
	// step can use up the hit, and its call must end all the same.
	LatePops = 4
)

// Sizes of what copying uses. They decide what a record holds, so both
// interpreters take them from here.
const (
	QueueTasks  = 2048 // in each of the two queues
	SeenSlots   = 256  // of the table of references that were followed
	Roots       = 64   // that have an account each; RegRoot is taken modulo this
	WindowBytes = 1024 // of a goroutine's stack, read at once

	// TaskPrice is what a task costs its root when it is queued. QueueTasks of
	// them fill a record, so the first queue has room for every root's share.
	TaskPrice = RecordBytes / QueueTasks
)

// Bounds on the open calls of one instance.
const (
	InstanceCalls  = 1 << 14
	ChunkBytes     = 1024 // the unit in which a held call's memory is saved
	InstanceChunks = 1 << 13
	// Past InstanceChunksForValues, a call gets one chunk, which is enough to decide on it.
	InstanceChunksForValues = InstanceChunks / 2
)
