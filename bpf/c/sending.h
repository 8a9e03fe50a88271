// The ring buffer, and the limits on what enters it.
#pragma once

struct {
	number(type, MAP_RINGBUF);
	number(max_entries, 1 << 20); // set by the loader
} ring SEC(".maps");

// Waking the agent costs the target more than a whole capture, so it is done
// at most once in this time, and the agent looks again that much later.
const volatile u64 wake_interval = 1;
u64 last_wake;

INLINE u64 wakeup(void) {
	u64 t = now();
	if (t - fresh(last_wake) < wake_interval)
		return RING_NO_WAKEUP;
	last_wake = t;
	return RING_FORCE_WAKEUP;
}

// send_bare sends a header alone.
INLINE void send_bare(u32 instance, u32 kind, u64 call) {
	struct header h = {.instance = instance, .kind = kind, .flags = FLAG_BARE, .call = call};
	ring_output(&ring, &h, sizeof(h), kind == KIND_SPENT ? RING_FORCE_WAKEUP : wakeup());
}

// output writes a record if it fits in the ring's first room bytes, and its probe
// has less than its share of them. No one says whose records have been read, but a
// probe has no more unread than lies between the reader and its last record.
INLINE int output(struct instance *in, struct header *h, u64 bytes, u64 room) {
	struct holding *probe = holding_of(in);
	s64 unread = ring_query(&ring, RING_UNREAD);
	s64 own = probe->unread_end - ring_query(&ring, RING_READ_TO);
	if (own > (s64)probe->unread)
		own = probe->unread;
	if (own < 0)
		own = 0;
	if (unread + bytes > room || own >= share(room, unread, 8) || ring_output(&ring, h, bytes, wakeup()))
		return 0;
	probe->unread = own + bytes;
	probe->unread_end = ring_query(&ring, RING_WRITTEN_TO);
	return 1;
}

// send sends the machine's record and says whether it went. The last quarter
// of the ring is for the ends of calls whose entries are in it, and the last
// eighth for their bare headers, so a call that returned is not taken for
// unfinished.
GLOBAL int send(struct machine *m, struct instance *in, u32 kind) {
	if (!m || !in)
		return 0;
	struct header *h = header_of(m);
	u64 bytes = m->used - RECORD_AT;
	opaque(bytes);
	if (bytes > RECORD_BYTES)
		return 0;
	u64 size = ring_query(&ring, RING_SIZE);
	h->kind = kind;
	if (kind == KIND_WHOLE || kind == KIND_ENTRY || kind == KIND_STEP)
		return output(in, h, bytes, size - size / 4);

	h->call = m->call.id;
	h->time = m->call.start;
	h->duration = m->r[REG_CALL_DURATION];
	if (output(in, h, bytes, size - size / 8))
		return 1;
	h->flags |= FLAG_BARE;
	return !ring_output(&ring, h, sizeof(*h), wakeup());
}

#define TOKEN_TRIES 8

// take_token_from is a token bucket as one timestamp, since a sleepable program
// may take no spin lock. A thread that loses every swap has seen others take
// tokens, and is limited.
INLINE int take_token_from(struct instance *in, u64 *bucket) {
	u64 t = now();
	for (int i = 0; i < TOKEN_TRIES; i++) {
		u64 full = fresh(*bucket);
		u64 next = (full > t ? full : t) + in->interval;
		if (next - t > in->window)
			break;
		if (swap_if(*bucket, full, next))
			return 1;
	}
	add(in->counts[COUNT_RATE_LIMITED], 1);
	return 0;
}

INLINE int take_token(struct instance *in) {
	u32 id = in->family;
	struct family *f = map_lookup(&families, &id);
	return f && take_token_from(in, &f->bucket); // a family outlasts its instances
}

// charge adds a hit's cost, and wakes the agent once when the budget is spent.
INLINE void charge(struct instance *in, struct account *a, u64 cost) {
	add(a->traps, 1);
	u64 spent = add(a->spent, cost) + cost;
	u64 limit = fresh(a->wake_at);
	if (limit && spent >= limit && swap_if(a->wake_at, limit, 0))
		send_bare(in->id, KIND_SPENT, 0);
}
