// Marks: state that a program has for one goroutine. internal/vm/marking.go says what they are for.
//
// A mark is right only if every site that would change it has run. So it has a
// generation, as a kept value has. That is odd while all the sites are attached,
// and a trap that finds no machine starts a new one.
#pragma once

#define MARKS (4 * INSTANCE_MARKS)

struct mark_key {
	u64 owner;
	u64 instance;
};

struct mark {
	u64 generation;
	u64 words[MARK_BYTES / 8 - 1];
};

// Only its owner's hits touch a mark, and the agent once no hit can run. So it is changed in place.
struct {
	number(type, MAP_HASH);
	number(map_flags, NO_PREALLOC);
	number(max_entries, MARKS);
	typed(key, struct mark_key);
	typed(value, struct mark);
} marks SEC(".maps");

INLINE int marks_armed(u64 generation) { return generation & 1; }

INLINE void count_marks(struct instance *in, s64 n) {
	add(in->marks, n);
	account(in, POOL_MARKS, n);
}

INLINE struct mark *mark_of(struct instance *in, u64 owner) {
	struct mark_key key = {owner, in->id};
	return fresh(in->marks) ? map_lookup(&marks, &key) : 0;
}

GLOBAL int unmark(struct instance *in, u64 owner) {
	if (!in || !fresh(in->marks))
		return 0;
	struct mark_key key = {owner, in->id};
	if (!map_delete(&marks, &key))
		count_marks(in, -1);
	return 0;
}

GLOBAL int has_room_for_mark(struct instance *in) {
	return in && in->marks < INSTANCE_MARKS && within(in, POOL_MARKS, in->marks, share(MARKS, used[POOL_MARKS], 2));
}

// set_mark says whether there was room.
GLOBAL int set_mark(struct machine *m, struct instance *in, u64 owner, u64 at) {
	if (!m || !in)
		return 0;
	u32 index = m->index;
	m = map_lookup(&machines, &index); // for Linux 6.1, as in hold
	opaque(at);
	if (!m || at > MEMORY_END)
		return 0;
	struct mark *from = memory_at(m, at), *old = mark_of(in, owner);
	struct mark_key key = {owner, in->id};
	int stored = 1;
	from->generation = fresh(in->mark_generation);
	if (old)
		*old = *from;
	else if (!marks_armed(from->generation))
		; // the site that would remove it may not be attached
	else if (has_room_for_mark(in) && !map_update(&marks, &key, from, UPDATE_NEW))
		count_marks(in, 1);
	else
		stored = 0;
	from->generation = 0;
	return stored;
}

GLOBAL int find_mark(struct machine *m, struct instance *in, u64 owner, u64 at) {
	opaque(at);
	if (!m || !in || at > MEMORY_END)
		return 0;
	struct mark *found = mark_of(in, owner), *to = memory_at(m, at);
	if (!found)
		return 0;
	u64 generation = fresh(in->mark_generation);
	if (found->generation != generation || !marks_armed(generation) || !links_are_held())
		return unmark(in, owner);
	*to = *found;
	to->generation = 0;
	return 1;
}

static long free_mark(void *map, struct mark_key *key, struct mark *found, u32 *instance) {
	struct mark_key own = *key;
	if (own.instance != *instance)
		return 0;
	u32 id = own.instance;
	struct instance *in = map_lookup(&instances, &id);
	if (in && !map_delete(&marks, &own))
		count_marks(in, -1);
	return 0;
}

GLOBAL int free_marks(u32 instance) {
	map_for_each(&marks, free_mark, &instance, 0);
	return 0;
}
