// Walking a goroutine's stack. On amd64 and arm64 alike, a frame pointer
// points to the caller's frame pointer, which the return address follows.
#pragma once

struct walk {
	u64 fp;
	u64 window_at, window_end; // what the machine's window holds
};

// push_frame appends a return address to the item at the record's end.
INLINE int push_frame(struct machine *m, u64 pc) {
	u64 at = m->used;
	opaque(at);
	if (at > MEMORY_END - 8)
		return 0;
	*words_at(m, at) = pc;
	m->used = at + 8;
	return 1;
}

// next_frame says whether there was one. A read costs the same for 16 bytes
// as for a thousand, so it reads a window that holds several frames. The walk
// ends where the chain leaves the goroutine's stack, as it does under a cgo
// callback.
GLOBAL int next_frame(struct machine *m, struct walk *w) {
	if (!m || !w)
		return 0;
	u64 top = m->r[REG_STACK_TOP], fp = w->fp;
	if (!fp || fp % 8 || fp >= top || top - fp < 16)
		return 0;
	if (fp + 16 > w->window_end) {
		u64 len = top - fp;
		opaque(len);
		if (len > WINDOW_BYTES)
			len = WINDOW_BYTES;
		if (copy_from_user(m->window, len, fp))
			return 0;
		w->window_at = fp;
		w->window_end = fp + len;
	}
	u64 word = (fp - w->window_at) / 8;
	opaque(word);
	if (word > WINDOW_BYTES / 8 - 2)
		return 0;
	u64 caller = m->window[word];
	m->last_frame = fp;
	w->fp = caller > fp ? caller : 0;
	return push_frame(m, m->window[word + 1]);
}

GLOBAL int copy_stack(struct machine *m, u64 pc, u64 fp) {
	if (!m)
		return 0;
	m->last_frame = 0;
	u64 at = m->used;
	opaque(at);
	if (at > MEMORY_END - ITEM_HEADER_BYTES)
		return 0;
	m->used = at + ITEM_HEADER_BYTES;
	if (pc)
		push_frame(m, pc);
	struct walk w = {.fp = fp};
	for (int i = 0; i < MAX_FRAMES && next_frame(m, &w); i++)
		;
	header_of(m)->flags &= ~FLAG_MORE_STACK;
	if (w.fp)
		header_of(m)->flags |= FLAG_MORE_STACK;
	*(struct item *)memory_at(m, at) = (struct item){.len = m->used - at - ITEM_HEADER_BYTES, .tag = TAG_STACK};
	return 0;
}
