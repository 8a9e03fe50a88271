// Copying the target's memory into a record, breadth first and fairly.
//
// Each root may use REG_SHARE bytes. A task that would take more moves to a
// second queue, which runs when the first is empty, so one huge variable gets
// what the others leave and no more.
#pragma once

// read_target says whether it copied the bytes into scratch memory. Unlike
// probe_read_user, copy_from_user brings in pages that are not resident.
INLINE int read_target(struct machine *m, u64 to, u64 from, u64 len) {
	opaque(to);
	opaque(len);
	if (m->stopped || to > MEMORY_END || len > ITEM_BYTES)
		return 0;
	return !copy_from_user(memory_at(m, to), len, from);
}

// read_pair copies two words, even if the hit has stopped. See read_item for why it goes by the stack.
INLINE int read_pair(struct machine *m, u64 to, u64 from) {
	opaque(to);
	if (to > MEMORY_END)
		return 0;
	u64 words[2] = {};
	int failed = copy_from_user(words, sizeof words, from);
	words_at(m, to)[0] = words[0];
	words_at(m, to)[1] = words[1];
	return !failed;
}

#define SMALL_WORDS 8

// read_item is read_target for the end of a record, past which it may write.
// A kernel with hardened user copies checks a destination in a map by searching
// a tree under a lock, and one on the stack by two comparisons.
INLINE int read_item(struct machine *m, u64 to, u64 from, u64 len) {
	opaque(to);
	opaque(len);
	if (len > 8 * SMALL_WORDS)
		return read_target(m, to, from, len);
	u64 words[SMALL_WORDS] = {};
	if (to > MEMORY_END || copy_from_user(words, len, from))
		return 0;
#pragma unroll
	for (int i = 0; i < SMALL_WORDS; i++)
		words_at(m, to)[i] = words[i];
	return 1;
}

GLOBAL int begin(struct machine *m, u32 instance, u32 capture, u32 block) {
	if (!m)
		return 0;
	*header_of(m) = (struct header){
		.instance = instance,
		.capture = capture,
		.flags = m->stopped ? FLAG_STOPPED : 0,
		.time = now(),
		.goroutine = m->r[REG_GOROUTINE],
		.bias = m->r[REG_BIAS],
	};
	m->used = BLOCK_AT + block;
	m->serial++;
	m->late = 1; // the site's own code is not a task, and cannot be put off
	m->head[0] = m->head[1] = m->tail[0] = m->tail[1] = 0;
	__builtin_memset(m->paid, 0, sizeof(m->paid));
	return 0;
}

INLINE void enqueue(struct machine *m, u64 which, struct task *t) {
	which &= 1;
	u32 tail = m->tail[which];
	if (tail - m->head[which] >= QUEUE_TASKS) {
		header_of(m)->flags |= FLAG_FULL;
		return;
	}
	m->tail[which] = tail + 1;
	m->queue[which][tail % QUEUE_TASKS] = *t;
}

// copy appends an item, and returns where its bytes are or 0.
GLOBAL int copy(struct machine *m, u64 addr, u64 len) {
	if (!m || m->stopped || len > ITEM_BYTES)
		return 0;
	u32 *paid = &m->paid[m->r[REG_ROOT] % ROOTS];
	if (!m->late && *paid + len > m->r[REG_SHARE]) {
		enqueue(m, 1, &m->running);
		return 0;
	}
	u64 at = m->used;
	opaque(at);
	if (at > MEMORY_END - ITEM_HEADER_BYTES - 8) {
		header_of(m)->flags |= FLAG_FULL;
		return 0;
	}
	struct item *item = memory_at(m, at);
	at += ITEM_HEADER_BYTES;
	int whole = len <= MEMORY_END - at;
	if (!whole) {
		header_of(m)->flags |= FLAG_FULL;
		len = MEMORY_END - at;
	}
	*item = (struct item){.addr = addr, .len = len, .tag = TAG_MEMORY};
	m->used = at;
	if (!read_item(m, at, addr, len)) {
		item->tag = TAG_FAULT;
		return 0;
	}
	m->used += (len + 7) & ~7;
	*paid += len;
	return whole ? at : 0;
}

// first_visit spares cycles and shared values a second copy, unless the second
// way to them leaves more depth. The table forgets, which only costs bytes.
INLINE int first_visit(struct machine *m, struct task *t) {
	const u64 mix = 0x9e3779b97f4a7c15;
	u64 print = t->addr * mix;
	print = ((print ^ print >> 32) + t->aux) * mix;
	print = ((print ^ print >> 32) + ((u64)t->pc << 16 | t->count)) * mix;
	// The serial has no part in the slot, so a record does not depend on the hits before it.
	u64 slot = (print >> 56) % SEEN_SLOTS;
	print += m->serial;
	if (m->seen[slot].print == print && m->seen[slot].depth >= t->depth)
		return 0;
	m->seen[slot].print = print;
	m->seen[slot].depth = t->depth;
	return 1;
}

GLOBAL int follow(struct machine *m, struct insn *in) {
	if (!m || !in)
		return 0;
	u64 at = m->r[in->b] + (u16)in->imm, limit = (u32)in->imm >> 16;
	opaque(at);
	if (at > MEMORY_END)
		return 0;
	u64 first = words_at(m, at)[0], second = words_at(m, at)[1];
	struct task t = {
		.addr = first,
		.aux = m->r[in->c],
		.pc = in->target,
		.count = 1,
		.depth = m->r[REG_DEPTH],
		.root = m->r[REG_ROOT] % ROOTS,
	};
	if (in->a & FOLLOW_SEQUENCE)
		t.count = second < limit ? second : limit;
	if (in->a & FOLLOW_INTERFACE)
		t.aux = first, t.addr = second;
	if (!first || !t.count)
		return 0;
	if (in->a & FOLLOW_DEEPER) {
		if (!t.depth)
			return 0;
		t.depth--;
	}
	if (!first_visit(m, &t))
		return 0;
	u32 *paid = &m->paid[m->r[REG_ROOT] % ROOTS];
	*paid += TASK_PRICE;
	if (*paid > m->r[REG_SHARE])
		enqueue(m, 1, &t);
	else
		enqueue(m, 0, &t);
	return 0;
}

INLINE int dequeue(struct machine *m, u32 which) {
	if (m->head[which] == m->tail[which])
		return 0;
	m->running = m->queue[which][m->head[which]++ % QUEUE_TASKS];
	m->late = which;
	return 1;
}

// next_task returns where to go on.
GLOBAL int next_task(struct machine *m) {
	if (!m)
		return 0;
	if (m->used > MEMORY_END - ITEM_HEADER_BYTES - 8)
		header_of(m)->flags |= FLAG_FULL;
	else if (!m->stopped && (dequeue(m, 0) || dequeue(m, 1))) {
		m->r[REG_ADDR] = m->running.addr;
		m->r[REG_COUNT] = m->running.count;
		m->r[REG_AUX] = m->running.aux;
		m->r[REG_DEPTH] = m->running.depth;
		m->r[REG_ROOT] = m->running.root;
		return m->running.pc;
	}
	m->late = 1;
	return m->r[REG_LINK];
}
