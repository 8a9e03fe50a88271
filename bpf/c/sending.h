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

// send sends the machine's record and says whether it went. The last quarter
// of the ring is for the ends of calls whose entries are in it, and the last
// eighth for their bare headers, so a call that returned is not taken for
// unfinished.
GLOBAL int send(struct machine *m, u32 kind) {
	if (!m)
		return 0;
	struct header *h = header_of(m);
	u64 bytes = m->used - RECORD_AT;
	opaque(bytes);
	if (bytes > RECORD_BYTES)
		return 0;
	u64 size = ring_query(&ring, RING_SIZE), needed = ring_query(&ring, RING_UNREAD) + bytes;
	h->kind = kind;
	if (kind == KIND_WHOLE || kind == KIND_ENTRY)
		return needed <= size - size / 4 && !ring_output(&ring, h, bytes, wakeup());

	h->call = m->call.id;
	h->time = m->call.start;
	h->duration = m->r[REG_CALL_DURATION];
	if (needed <= size - size / 8 && !ring_output(&ring, h, bytes, wakeup()))
		return 1;
	h->flags |= FLAG_BARE;
	return !ring_output(&ring, h, sizeof(*h), wakeup());
}

#define TOKEN_TRIES 8

// take_token is the token bucket as one timestamp, since a sleepable program
// may take no spin lock. A thread that loses every swap has seen others take
// tokens, and is limited.
INLINE int take_token(struct instance *in) {
	u64 t = now();
	for (int i = 0; i < TOKEN_TRIES; i++) {
		u64 full = fresh(in->bucket);
		u64 next = (full > t ? full : t) + in->interval;
		if (next - t > in->window)
			break;
		if (swap_if(in->bucket, full, next))
			return 1;
	}
	add(in->counts[COUNT_RATE_LIMITED], 1);
	return 0;
}

// charge adds a hit's cost, and wakes the agent once when the budget is spent.
INLINE void charge(struct instance *in, u64 cost) {
	add(in->traps, 1);
	u64 spent = add(in->spent, cost) + cost;
	u64 limit = fresh(in->wake_at);
	if (limit && spent >= limit && swap_if(in->wake_at, limit, 0))
		send_bare(in->id, KIND_SPENT, 0);
}
