package vm

// Header starts every record. A block follows, which the planner lays out and
// which holds the variables themselves, and then the items. All is
// little-endian and padded to 8 bytes.
type Header struct {
	Instance  uint32
	Capture   uint32 // which of the plan's captures describes the block
	Kind      Kind
	Flags     Flag
	Call      uint64 // pairs an entry with its end
	Time      uint64 // CLOCK_MONOTONIC, in nanoseconds; for a call that ended, when Duration began
	Duration  uint64 // of a call that ended
	Goroutine uint64
	Bias      uint64
}

// HeaderBytes is the size of a Header, and BlockAt where the block is in
// scratch memory.
const (
	HeaderBytes = 56
	BlockAt     = RecordAt + HeaderBytes
)

// Kind says what a record reports.
type Kind uint32

// The kinds from KindUnfinished on are a bare header.
const (
	KindWhole Kind = iota // a line or an entry: nothing follows
	KindEntry             // the start of a call
	KindReturned
	KindPanicked
	KindStep // of a recorded call, which the program names in Header.Call
	KindUnfinished
	KindLost  // the call could not be opened after its entry was sent
	KindSpent // the instance has cost what the agent asked to be woken at
)

// Flag says why a record is incomplete.
type Flag uint32

// Flags of a record.
const (
	FlagFull      Flag = 1 << iota // it reached RecordBytes, or the queue its size
	FlagStopped                    // the hit reached its bound on steps or time
	FlagBare                       // there was no room for more than the header
	FlagMoreStack                  // the stack goes on past MaxFrames
)

// Item is a copy of a piece of the target's memory. Items carry no types: the
// decoder walks the variables' types over them as over a partial core dump.
type Item struct {
	Addr uint64
	Len  uint32
	Tag  Tag
}

// ItemHeaderBytes is the size of an Item, which its bytes follow.
const ItemHeaderBytes = 16

// Tag says what an item holds.
type Tag uint32

// Tags of an item.
const (
	TagMemory Tag = iota
	TagFault      // the Len bytes at Addr could not be read; no bytes follow
	TagStack      // return addresses, innermost first
)
