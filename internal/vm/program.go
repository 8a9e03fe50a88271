package vm

// Program is a probe compiled for one build. It holds nothing of any process.
type Program struct {
	Code  []Insn
	Sites []Site
}

// Site is an instruction of the target and the code that runs before it.
type Site struct {
	Offset   uint64 // in the executable file
	Text     []byte // the instruction that must be there
	Start    uint32 // in Code
	Role     Role
	Emulated bool // the kernel need not single-step it
	Marked   bool // its code does nothing unless the goroutine's address owns a mark, so it need not be run
	Guarded  bool // an entry that also runs when its place does not, so only its code can tell a hit
	Function int  // in the plan's functions, or -1 for a hook in the runtime
	Group    int  // of the sites that are armed together, or -1 for one that every group needs
}

// Role says when a site is attached.
type Role uint8

// Return sites are attached before entry sites and detached after them. Keepers
// come and go by themselves. Sites on one instruction run in no fixed order.
const (
	Entry  Role = iota // starts a hit: a function's entry, or a line
	Return             // ends a call, or otherwise serves an entry
	Keeper             // saves values for a later hit in the same call, and is no hit itself

	Roles = iota
)
