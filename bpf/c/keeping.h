// Keeping a value from earlier in a call, for a hit that comes after the
// program has lost it. internal/vm/keeping.go explains the generations.
#pragma once

struct keep_key {
	u64 goroutine, generation;
	u32 instance, depth;
	u64 slot;
};

struct keep {
	u64 words[KEEP_BYTES / 8];
};

// No trap sees a frame end, so its entries stay until others need the room.
struct {
	number(type, MAP_LRU_HASH);
	number(max_entries, 1); // set by the loader
	typed(key, struct keep_key);
	typed(value, struct keep);
} keeps SEC(".maps");

// The id of the watchdog's thread while it holds all its links: see holder.go.
struct {
	number(type, MAP_ARRAY);
	number(map_flags, MMAPABLE);
	number(max_entries, 1);
	typed(key, u32);
	typed(value, u32);
} holder SEC(".maps");

#define FUTEX_TID_MASK 0x3fffffff

INLINE int links_are_held(void) {
	u32 only = 0, *word = map_lookup(&holder, &only);
	return word && fresh(*word) & FUTEX_TID_MASK;
}

// An instance's generation is odd while all its keepers are armed.
INLINE int keepers_armed(u64 generation) { return generation & 1; }

// forget starts a generation, and leaves the keepers as they are.
INLINE void forget(struct instance *in) {
	add(in->generation, 2);
	add(in->forgotten, 1);
}

INLINE struct keep_key key_of(struct machine *m, struct instance *in, u32 slot, u32 depth) {
	return (struct keep_key){m->r[REG_GOROUTINE], fresh(in->generation), in->id, depth, slot};
}

// keep says whether an older value under the same key is now out of reach.
GLOBAL int keep(struct machine *m, struct instance *in, u32 slot, u32 depth, u64 at) {
	if (!m || !in)
		return 0;
	struct keep_key key = key_of(m, in, slot, depth);
	u32 index = m->index;
	m = map_lookup(&machines, &index); // for Linux 6.1, as in hold
	opaque(at);
	if (!m || !key.goroutine || at > MEMORY_END)
		return 0;
	// The entry is replaced and never written in place: it may be evicted and
	// given to another key at any moment.
	return !keepers_armed(key.generation) || !map_update(&keeps, &key, memory_at(m, at), UPDATE_ANY);
}

GLOBAL int recall(struct machine *m, struct instance *in, u32 slot, u32 depth, u64 at) {
	opaque(at);
	if (!m || !in || m->stopped || at > MEMORY_END)
		return 0;
	struct keep_key key = key_of(m, in, slot, depth);
	struct keep *from = map_lookup(&keeps, &key), *to = memory_at(m, at);
	if (!from || !links_are_held())
		return 0;
	*to = *from;
	// An LRU map reuses an evicted entry at once, with no grace period, so the
	// copy may hold another key's bytes. Only this goroutine writes this key: if
	// the entry is still there, it was there all along. The exchange changes
	// nothing, and is the barrier that orders the copy before the look-up.
	__sync_lock_test_and_set(&m->claimed, 1);
	return map_lookup(&keeps, &key) == from;
}
