// What the instances of one probe in one process have in common, from edit to
// edit. internal/vm/hinting.go says what it is for.
#pragma once

// Hints are among the kept values, in a generation that no instance reaches.
#define HINT_GENERATION (~1ULL)

INLINE struct keep_key hint_key(struct instance *in, u64 owner, u64 subject) {
	return (struct keep_key){owner, HINT_GENERATION, in->kin, 0, subject};
}

GLOBAL int set_hint(struct machine *m, struct instance *in, u64 owner, u64 subject, u64 at) {
	if (!m || !in)
		return 0;
	struct keep_key key = hint_key(in, owner, subject);
	u32 index = m->index;
	m = map_lookup(&machines, &index); // for Linux 6.1, as in hold
	opaque(at);
	if (m && at <= MEMORY_END)
		map_update(&keeps, &key, memory_at(m, at), UPDATE_ANY);
	return 0;
}

GLOBAL int find_hint(struct machine *m, struct instance *in, u64 owner, u64 subject, u64 at) {
	opaque(at);
	if (!m || !in || at > MEMORY_END)
		return 0;
	struct keep_key key = hint_key(in, owner, subject);
	struct keep *from = map_lookup(&keeps, &key), *to = memory_at(m, at);
	if (!from)
		return 0;
	*to = *from;
	__sync_lock_test_and_set(&m->claimed, 1); // as in recall
	return map_lookup(&keeps, &key) == from;
}

// is_open says whether an instance, which may be another, has a call open at a depth.
GLOBAL int is_open(u64 goroutine, u32 instance, u32 depth) {
	struct call_key key = {goroutine, instance, 0};
	struct call *innermost = map_lookup(&calls, &key);
	if (!innermost || innermost->depth < depth)
		return 0;
	key.depth = depth;
	return innermost->depth == depth || map_lookup(&calls, &key);
}

struct origin_key {
	u64 origin, kin;
};

struct origin_bucket {
	u64 full;    // when it will be full again
	u64 limited; // hits since the last token
};

// A bucket that is evicted starts again, full.
struct {
	number(type, MAP_LRU_HASH);
	number(max_entries, 1); // set by the loader
	typed(key, struct origin_key);
	typed(value, struct origin_bucket);
} buckets SEC(".maps");

// take_token_for returns 0 if there is none, and otherwise one more than the hits that were limited since the last.
GLOBAL int take_token_for(struct instance *in, u64 origin) {
	if (!in)
		return 0;
	struct origin_key key = {origin, in->kin};
	struct origin_bucket unused = {}, *b = map_lookup(&buckets, &key);
	if (!b) {
		map_update(&buckets, &key, &unused, UPDATE_NEW);
		b = map_lookup(&buckets, &key);
	}
	if (!b)
		return take_token(in);
	if (!take_token_from(in, &b->full)) {
		add(b->limited, 1);
		return 0;
	}
	u64 limited = __sync_lock_test_and_set(&b->limited, 0);
	return 1 + (limited < MAX_REPEATS ? limited : MAX_REPEATS);
}
