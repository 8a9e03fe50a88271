// Pairing a call's end with its entry. An instance's open calls on a goroutine
// form a stack: the innermost is kept under depth 0, so that a return or a
// panic finds it at once, and each outer one under its own depth.
//
// Whoever deletes a call from the map owns it. That settles the only race, the
// one between its goroutine and a sweep.
#pragma once

#define CALLS (4 * INSTANCE_CALLS)

struct call_key {
	u64 goroutine;
	u32 instance, depth;
};

struct {
	number(type, MAP_HASH);
	number(max_entries, CALLS);
	typed(key, struct call_key);
	typed(value, struct call);
} calls SEC(".maps");

INLINE void count_calls(struct instance *in, s64 n) {
	add(in->open, n);
	account(in, POOL_CALLS, n);
}

GLOBAL int has_room_for_call(struct instance *in) {
	return in && in->open < INSTANCE_CALLS && within(in, POOL_CALLS, in->open, share(CALLS, used[POOL_CALLS], 2));
}

INLINE int take_call(struct call_key *key, u64 min_depth, struct call *into) {
	struct call *c = map_lookup(&calls, key);
	if (!c || c->depth < min_depth)
		return 0;
	*into = *c;
	return !map_delete(&calls, key);
}

// abandon accounts for a call whose end will not be seen.
GLOBAL int abandon(struct instance *in, struct call *c) {
	if (!in || !c)
		return 0;
	if (c->mode == MODE_SENT)
		send_bare(in->id, KIND_UNFINISHED, c->id);
	if (c->mode == MODE_HELD) {
		free_chunks(in, c);
		in->last_reason = REASON_UNFINISHED;
		add(in->counts[COUNT_UNEVALUATED], 1);
	}
	return 0;
}

// put_call stores a call that was open already.
INLINE int put_call(struct instance *in, struct call_key *key, struct call *c) {
	if (!map_update(&calls, key, c, UPDATE_NEW))
		return 1;
	count_calls(in, -1);
	abandon(in, c);
	return 0;
}

GLOBAL int push_call(struct machine *m, struct instance *in) {
	if (!m || !in)
		return 0;
	struct call_key innermost = {m->r[REG_GOROUTINE], in->id, 0}, aside = innermost;
	struct call outer = {};
	int nested = in->open && take_call(&innermost, 0, &outer);
	if (nested) {
		aside.depth = m->call.outer = outer.depth;
		put_call(in, &aside, &outer);
	}
	count_calls(in, 1);
	m->call.start = now(); // last, so that a duration leaves out the capture
	struct call inner = m->call;
	if (!map_update(&calls, &innermost, &inner, UPDATE_NEW))
		return 1;
	count_calls(in, -1);
	if (nested && take_call(&aside, 0, &outer))
		put_call(in, &innermost, &outer);
	return 0;
}

INLINE int open_call(struct machine *m, struct instance *in, struct insn *op) {
	m->call = (struct call){
		.id = add(in->last_call, 1) + 1,
		.note = m->r[REG_CALL_NOTE],
		.witness = m->r[op->c],
		.depth = m->r[op->b],
		.unwound = op->target,
		.mode = op->a,
	};
	header_of(m)->call = m->call.id;
	if (has_room_for_call(in)) {
		if (op->a == MODE_SENT && send(m, in, KIND_ENTRY)) {
			add(in->counts[COUNT_CAPTURED], 1);
			if (!push_call(m, in))
				send_bare(in->id, KIND_LOST, m->call.id);
			return 0;
		}
		if (op->a == MODE_HELD && hold(m, in) && push_call(m, in))
			return 0;
		free_chunks(in, &m->call);
	}
	add(in->counts[COUNT_DROPPED], 1);
	return 0;
}

// pop_call says whether the innermost call was at depth or deeper.
GLOBAL int pop_call(struct machine *m, struct instance *in, u64 depth) {
	if (!m || !in || (m->stopped && ++m->late_pops > LATE_POPS))
		return 0;
	u64 end = now();
	struct call_key innermost = {m->r[REG_GOROUTINE], in->id, 0}, aside = innermost;
	if (!take_call(&innermost, depth, &m->call))
		return 0;
	count_calls(in, -1);
	struct call outer = {};
	aside.depth = m->call.outer;
	if (aside.depth && take_call(&aside, 0, &outer))
		put_call(in, &innermost, &outer);
	if (m->call.mode == MODE_HELD && !restore(m, in)) {
		abandon(in, &m->call);
		return 0;
	}
	m->r[REG_CALL_DEPTH] = m->call.depth;
	m->r[REG_CALL_UNWOUND] = m->call.unwound;
	m->r[REG_CALL_NOTE] = m->call.note;
	m->r[REG_CALL_DURATION] = end - m->call.start;
	return 1;
}
