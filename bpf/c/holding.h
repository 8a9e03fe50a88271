// Holding an entry's record in the kernel until its return decides whether it
// is wanted. It is cut into chunks, so a small record takes little room.
#pragma once

#define CHUNKS (2 * INSTANCE_CHUNKS)
#define MAX_CHUNKS ((KEPT_BYTES + RECORD_BYTES + CHUNK_BYTES - 1) / CHUNK_BYTES)

struct chunk_key {
	u64 call;
	u32 instance, index;
};

struct chunk {
	u64 words[CHUNK_BYTES / 8];
};

struct {
	number(type, MAP_HASH);
	number(max_entries, CHUNKS);
	typed(key, struct chunk_key);
	typed(value, struct chunk);
} chunks SEC(".maps");

INLINE struct chunk *chunk_of(struct machine *m, u64 index) {
	opaque(index);
	return index < MAX_CHUNKS ? memory_at(m, KEPT_AT + index * CHUNK_BYTES) : 0;
}

// hold saves as much of the kept memory and the record as there is room for,
// and says whether that is any.
GLOBAL int hold(struct machine *m, struct instance *in) {
	if (!m || !in || in->chunks >= INSTANCE_CHUNKS)
		return 0;
	s64 most = share(CHUNKS, used[POOL_CHUNKS], 2);
	if (!within(in, POOL_CHUNKS, in->chunks, most))
		return 0;
	// Past a quarter of its share a call gets one chunk, which is enough to decide on it.
	int bare = in->chunks >= INSTANCE_CHUNKS_FOR_VALUES || !within(in, POOL_CHUNKS, in->chunks, (u64)most / 4);
	// Linux 6.1 takes a map's value from the stack or from a map, but not from
	// a global function's argument, so the machine is looked up again.
	u32 index = m->index;
	m = map_lookup(&machines, &index);
	if (!m)
		return 0;
	u32 wanted = (m->used - KEPT_AT + CHUNK_BYTES - 1) / CHUNK_BYTES;
	if (bare)
		wanted = 1;
	m->call.bytes = m->used - RECORD_AT;
	for (u32 i = 0; i < MAX_CHUNKS && i < wanted; i++) {
		struct chunk_key key = {m->call.id, in->id, i};
		struct chunk *c = chunk_of(m, i);
		if (!c || map_update(&chunks, &key, c, UPDATE_ANY))
			break;
		m->call.chunks = i + 1;
	}
	add(in->chunks, m->call.chunks);
	account(in, POOL_CHUNKS, m->call.chunks);
	return m->call.chunks > 0;
}

INLINE void free_chunks(struct instance *in, struct call *c) {
	for (u32 i = 0; i < MAX_CHUNKS && i < c->chunks; i++) {
		struct chunk_key key = {c->id, in->id, i};
		map_delete(&chunks, &key);
	}
	add(in->chunks, -(s64)c->chunks);
	account(in, POOL_CHUNKS, -(s64)c->chunks);
	c->chunks = 0;
}

GLOBAL int restore_chunk(struct machine *m, u32 instance, u32 index) {
	if (!m)
		return 0;
	struct chunk_key key = {m->call.id, instance, index};
	struct chunk *from = map_lookup(&chunks, &key), *to = chunk_of(m, index);
	if (!from || !to)
		return 0;
	*to = *from;
	return 1;
}

// restore brings back what hold saved of the call just popped, and frees it.
GLOBAL int restore(struct machine *m, struct instance *in) {
	if (!m || !in)
		return 0;
	u32 i = 0;
	while (i < MAX_CHUNKS && i < m->call.chunks && restore_chunk(m, in->id, i))
		i++;
	free_chunks(in, &m->call);
	if (!i)
		return 0;
	m->used = RECORD_AT + m->call.bytes;
	if (m->used > KEPT_AT + i * CHUNK_BYTES) {
		m->used = KEPT_AT + i * CHUNK_BYTES;
		header_of(m)->flags |= FLAG_BARE;
	}
	return 1;
}
