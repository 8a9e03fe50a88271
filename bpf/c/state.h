// The state of an instance, which lasts, and of a machine, which runs one hit.
#pragma once

// Sites that are armed and disarmed together pay from one account.
enum account_kind { ACCOUNT_CALLS, ACCOUNT_KEEPERS, ACCOUNTS };

struct account {
	u64 traps;
	u64 spent;   // nanoseconds of the target's time
	u64 wake_at; // tell the agent when spent passes this; 0 for never
};

struct survey {
	u64 began, ended; // 0 until then
	u64 last;         // when the last call came
	s64 silence;      // the longest time without one
	u64 calls, spent;
};

// An instance notes its last few traps, from which the agent tells which of its sites are hot.
#define RECENT_TRAPS 32

// An instance is a probe in one process. The loader creates it and after that
// changes it only through the control program, so no count is lost.
struct instance {
	u64 counts[COUNTERS];
	struct account accounts[ACCOUNTS];
	struct survey survey;
	u32 recent[RECENT_TRAPS]; // where the code of each starts, plus 1
	u64 interval; // between two tokens
	u64 window;   // burst times interval
	s64 open;     // calls that await their end
	s64 chunks;   // that its held calls use
	u64 last_call;
	u64 generation; // of kept values
	u64 forgotten;  // generations that a failure started
	s64 marks;
	u64 mark_generation;
	u32 program;
	u32 armed; // whether entry sites start hits
	u32 emulated_cost, stepped_cost;
	u32 last_reason;
	u64 series; // how many labels a metric has
	u32 id;
	u32 probe; // a hash of its name
	u32 family;
	u32 kin; // see hinting.h
	// It has hits from one handover of its family until one of its heir's. Each is 0 for none.
	u32 from, until, heir;
};

struct {
	number(type, MAP_HASH);
	number(map_flags, NO_PREALLOC);
	number(max_entries, 1 << 18);
	typed(key, u32);
	typed(value, struct instance);
} instances SEC(".maps");

// A family is the instances that share out the sites of one program.
struct family {
	u64 bucket;    // when their token bucket will be full again
	u64 handed_at; // the time of the last handover to any of them,
	u64 handover;  // and its number
};

struct {
	number(type, MAP_HASH);
	number(map_flags, NO_PREALLOC);
	number(max_entries, 1 << 18);
	typed(key, u32);
	typed(value, struct family);
} families SEC(".maps");

// A site's attach cookie is its instance above these bits.
enum cookie {
	COOKIE_START = (1 << 24) - 1,
	COOKIE_GUARDED = 1 << 26,
	COOKIE_MARKED = 1 << 27,
	COOKIE_KEEPER = 1 << 28,
	COOKIE_EMULATED = 1 << 29,
	COOKIE_ENTRY = 1 << 30,
};

struct page_key {
	u32 program, page;
};

struct page {
	struct insn insns[PAGE_INSNS];
};

struct {
	number(type, MAP_HASH);
	number(map_flags, NO_PREALLOC);
	number(max_entries, 1 << 16);
	typed(key, struct page_key);
	typed(value, struct page);
} code SEC(".maps");

struct call {
	u64 id;
	u64 start;
	u64 note;
	u64 witness; // for the agent: see overdue.h
	u32 depth;   // from the top of the goroutine's stack, so it survives a move
	u32 outer;   // the depth of the next open call out, or 0
	u32 unwound; // where the program goes when a panic ends the call
	u32 mode;
	u32 bytes;  // of a held call's record
	u32 chunks; // that hold it, or its beginning
};

// A task is a queued routine.
struct task {
	u64 addr, aux;
	u32 pc;
	u16 count;
	u8 depth, root;
};

struct machine {
	u64 claimed;
	u32 index;    // in the map
	u32 borrowed; // it is not its CPU's own
	u32 pc;
	u32 rounds, reads;
	u32 stopped;     // past the bound on steps or time: reads fail from here on
	u32 late_pops;   // that it has tried since
	u32 slow_rounds; // that probably waited for a page
	u32 kept;        // the hit has run an OP_KEEP
	u32 guarded;     // the site's code tells whether its place has been reached
	u32 only_counts; // for a survey: the trap is not the instance's hit
	u64 began, last_round;
	u64 trap_cost;
	u64 last_frame; // that a walk of the stack has read
	u64 r[256];

	struct call call; // the one last opened or popped

	u32 used;   // the end of the record in memory
	u32 late;   // the running task was put off once
	u64 serial; // of the record, which makes the entries of seen stale
	struct task running;
	u32 head[2], tail[2];
	u32 paid[ROOTS];
	struct {
		u64 print;
		u64 depth;
	} seen[SEEN_SLOTS];
	struct task queue[2][QUEUE_TASKS];

	u64 window[WINDOW_BYTES / 8];
	// The slack holds nothing. It lets the verifier add the largest offset to
	// the largest length.
	u8 memory[MEMORY_END + ITEM_BYTES + 64];
};

// A sleepable program can be interrupted by another hit on the same CPU, so
// per-CPU scratch space would mix two threads' data. Machines are claimed.
struct {
	number(type, MAP_ARRAY);
	number(max_entries, 1); // set by the loader, like machine_count
	typed(key, u32);
	number(value_size, sizeof(struct machine));
} machines SEC(".maps");

const volatile u32 machine_count = 1;

// Memory is reached only through these. Where clang sees a cast of an index
// into bytes, it splits every access into single bytes, and neither
// architecture needs its words aligned.
INLINE void *memory_at(struct machine *m, u64 at) { return &m->memory[at]; }
INLINE u64 *words_at(struct machine *m, u64 at) { return memory_at(m, at); }
INLINE struct header *header_of(struct machine *m) { return memory_at(m, RECORD_AT); }
