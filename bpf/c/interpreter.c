// The one BPF program: an interpreter for the bytecode of package vm. It only
// reads the target.
#include "kernel.h"
#include "vm.gen.h"

#include "state.h"

#include "sharing.h"

#include "sending.h"

#include "copying.h"
#include "stack.h"

#include "holding.h"
#include "keeping.h"
#include "marking.h"
#include "pairing.h"

#include "hinting.h"

#include "series.h"

#include "handover.h"
#include "survey.h"

#include "control.h"

char license_name[] SEC("license") = "Dual MIT/GPL";

// Words in the kernel's pt_regs. The verifier drops the branch that is not
// taken, so one object serves both architectures.
#define AMD64_WORDS 21
#define ARM64_WORDS 34
#define AMD64_PC 16
#define ARM64_PC 32
const volatile u32 is_arm64 = 0;

INLINE u64 pc_of(volatile u64 *regs) {
	u64 pc = regs[AMD64_PC];
	opaque(pc); // or clang picks between two pointers, which the verifier refuses for a context
	if (is_arm64)
		pc = regs[ARM64_PC];
	return pc;
}

// The register whose value owns the mark that a marked site needs: R14 and R28.
#define AMD64_OWNER 1
#define ARM64_OWNER 28

INLINE u64 owner_of(volatile u64 *regs) {
	u64 owner = regs[AMD64_OWNER];
	opaque(owner);
	if (is_arm64)
		owner = regs[ARM64_OWNER];
	return owner;
}

// These make bpf2go write the Go side of what no map mentions.
const enum cookie *unused_cookie;
const struct request *unused_request;
const struct overdue *unused_overdue;
const enum account_kind *unused_account_kind;

INLINE u64 narrow(u64 word, u32 size) { return size < 8 ? word & ((1ULL << 8 * size) - 1) : word; }

// What storing or fetching a kept value is charged as, in a hit's first round.
#define READS_PER_KEEP 2

// act runs an instruction that has an effect outside the registers, and says
// whether to jump to its target.
GLOBAL int act(struct machine *m, struct instance *in, struct insn *op, u64 x, u64 y) {
	if (!m || !in || !op)
		return 0;
	u64 *a = &m->r[op->a];
	switch (op->op) {
	case OP_PEEK: {
		m->reads++;
		u64 size = (op->c - 1) % 8u + 1, word = 0;
		if (m->stopped || copy_from_user(&word, size, x + op->imm))
			return 1;
		*a = word;
		return 0;
	}
	case OP_READ:
		m->reads++;
		return !read_target(m, *a, x, y);
	case OP_REREAD:
		m->reads++;
		return !read_pair(m, *a, x);
	case OP_BEGIN:
		begin(m, in->id, op->target, op->imm);
		return 0;
	case OP_STACK:
		copy_stack(m, x, y);
		if (op->a != REG_ZERO)
			*a = m->last_frame;
		return 0;
	case OP_EMIT: {
		int sent = send(m, in, op->imm);
		if (op->imm == KIND_WHOLE && sent)
			add(in->counts[COUNT_CAPTURED], 1);
		else if (op->imm == KIND_WHOLE)
			add(in->counts[COUNT_DROPPED], 1);
		return 0;
	}
	case OP_COUNT: {
		u64 counter = op->a;
		opaque(counter);
		if (y)
			in->last_reason = y;
		if (counter < COUNTERS)
			add(in->counts[counter], 1);
		return 0;
	}
	case OP_OBSERVE:
		if (observe(m, in, x, op->a, y))
			add(in->counts[COUNT_CAPTURED], 1);
		else
			add(in->counts[COUNT_DROPPED], 1);
		return 0;
	case OP_TOKEN:
		return !take_token(in);
	case OP_IDLE:
		return !fresh(in->open);
	case OP_OPEN:
		open_call(m, in, op);
		return 0;
	case OP_POP:
		return !pop_call(m, in, y);
	case OP_ABANDON:
		abandon(in, &m->call);
		return 0;
	case OP_RELEASE:
		if (send(m, in, KIND_ENTRY)) {
			add(in->counts[COUNT_CAPTURED], 1);
			return 0;
		}
		add(in->counts[COUNT_DROPPED], 1);
		return 1;
	case OP_KEEP:
		m->reads += READS_PER_KEEP;
		m->kept = 1;
		if (!keep(m, in, *a, x, y))
			forget(in);
		return 0;
	case OP_RECALL:
		m->reads += READS_PER_KEEP;
		return !recall(m, in, *a, x, y);
	case OP_FORGET:
		forget(in);
		return 0;
	case OP_HINT:
		m->reads += READS_PER_KEEP;
		return set_hint(m, in, x, *a, y);
	case OP_FIND_HINT:
		m->reads += READS_PER_KEEP;
		return !find_hint(m, in, x, *a, y);
	case OP_IS_OPEN:
		return is_open(m->r[REG_GOROUTINE], x, y);
	case OP_TOKEN_FOR: {
		u32 taken = take_token_for(in, x);
		if (taken)
			*a = taken - 1;
		return !taken;
	}
	case OP_MARK:
		return !set_mark(m, in, x, y);
	case OP_FIND_MARK:
		return !find_mark(m, in, x, y);
	case OP_UNMARK:
		return unmark(in, x);
	case OP_CLOCK:
		*a = now() + (y ? m->trap_cost : 0);
		return 0;
	}
	return 0;
}

#define DONE (-1)

// step runs the instruction at pc, and returns the next or DONE. It is inlined, since a
// kernel that guards returns against speculation makes a call dearer than most instructions.
INLINE int step(struct machine *m, struct instance *in, struct insn *op, u32 pc) {
	u64 *a = &m->r[op->a];
	u64 x = m->r[op->b], y = m->r[op->c] + op->imm;
	u32 next = pc + 1;
	switch (op->op) {
	case OP_EXIT: return DONE;
	case OP_ADD: *a = x + y; return next;
	case OP_SUB: *a = x - y; return next;
	case OP_MUL: *a = x * y; return next;
	case OP_DIV: *a = x / y; return next;
	case OP_AND: *a = x & y; return next;
	case OP_OR: *a = x | y; return next;
	case OP_XOR: *a = x ^ y; return next;
	case OP_SHL: *a = x << y % 64; return next;
	case OP_SHR: *a = x >> y % 64; return next;
	case OP_SAR: *a = (s64)x >> y % 64; return next;
	case OP_MIN: *a = x < y ? x : y; return next;
	case OP_CONST: *a = (u64)op->target << 32 | (u32)op->imm; return next;

	case OP_EQ: return x == y ? op->target : next;
	case OP_NE: return x != y ? op->target : next;
	case OP_BELOW: return x < y ? op->target : next;
	case OP_NOT_BELOW: return x >= y ? op->target : next;
	case OP_LESS: return (s64)x < (s64)y ? op->target : next;
	case OP_NOT_LESS: return (s64)x >= (s64)y ? op->target : next;
	case OP_CALL: *a = next; return op->target;
	case OP_GOTO: return x;

	case OP_LOAD:
	case OP_STORE: {
		u64 at = x + op->imm;
		opaque(at);
		if (at > MEMORY_END)
			*a = op->op == OP_LOAD ? 0 : *a;
		else if (op->op == OP_LOAD)
			*a = narrow(*words_at(m, at), op->c);
		else
			*words_at(m, at) = *a;
		return next;
	}
	case OP_COPY: *a = (u32)copy(m, x, y); return *a ? next : op->target;
	case OP_FOLLOW: follow(m, op); return next;
	case OP_NEXT: return next_task(m);
	case OP_COUNT:
		if (op->a != COUNT_HITS || !m->guarded)
			break;
		if (surveying(in))
			survey_call(in);
		if (m->only_counts)
			return DONE;
	}
	return act(m, in, op, x, y) ? op->target : next;
}

// A hit stops once it has waited this often and taken this long. One long wait
// is not enough, since that is what being preempted looks like.
#define SLOW_ROUND_NS 100000
#define MAX_SLOW_ROUNDS 8
#define MAX_HIT_NS 20000000

// What a round can cost without waiting. Time beyond it is not charged.
#define ROUND_COST_NS 6000

// keep_time is not called for a hit's first round, which is all that most
// misses take.
INLINE void keep_time(struct machine *m) {
	u64 t = now();
	if (m->rounds == 1)
		m->began = t;
	else if (t - m->last_round > SLOW_ROUND_NS)
		m->slow_rounds++;
	m->last_round = t;
	if (m->rounds >= MAX_ROUNDS || (m->slow_rounds >= MAX_SLOW_ROUNDS && t - m->began > MAX_HIT_NS)) {
		m->stopped = 1;
		header_of(m)->flags |= FLAG_STOPPED;
	}
}

GLOBAL int run_round(struct machine *m, struct instance *in) {
	if (!m || !in)
		return DONE;
	if (m->rounds)
		keep_time(m);
	m->rounds++;
	u32 pc = m->pc;
	struct page_key key = {in->program, pc / PAGE_INSNS};
	struct page *page = map_lookup(&code, &key);
	if (!page)
		return DONE;
#pragma nounroll
	for (int i = 0; i < ROUND_STEPS; i++) {
		pc = step(m, in, &page->insns[pc % PAGE_INSNS], pc);
		if (pc / PAGE_INSNS != key.page)
			break;
	}
	return m->pc = pc;
}

struct hit {
	struct machine *m;
	struct instance *in;
};

static long round_callback(u64 index, struct hit *h) { return run_round(h->m, h->in) == DONE; }

// The first round is not timed, since that would cost more than most do. Its
// reads are priced instead, at so many to an emulated trap.
#define READS_PER_TRAP 6

// run returns what the hit cost beyond its trap.
INLINE u64 run(struct machine *m, struct instance *in) {
	int done = run_round(m, in) == DONE;
	u64 first = (u64)m->reads * in->emulated_cost / READS_PER_TRAP;
	if (done)
		return first;
	struct hit h = {m, in};
	loop(LAST_ROUND, round_callback, &h, 0);
	u64 took = now() - m->began, most = (u64)m->rounds * ROUND_COST_NS;
	return first + (took < most ? took : most);
}

#include "overdue.h"

SEC("uprobe.s")
int interpret(volatile u64 *regs) {
	u64 cookie = attach_cookie((void *)regs);
	u32 id = cookie >> 32;
	struct instance *in = map_lookup(&instances, &id);
	if (!in)
		return 0;
	u64 cost = cookie & COOKIE_EMULATED ? in->emulated_cost : in->stepped_cost;
	struct account *payer = &in->accounts[ACCOUNT_CALLS];
	int only_counts = 0;
	if (cookie & COOKIE_ENTRY) {
		if (!(cookie & COOKIE_GUARDED) && surveying(in))
			survey_call(in);
		only_counts = !has_hit(in, pc_of(regs), fresh(in->armed));
		if (only_counts && !(cookie & COOKIE_GUARDED && surveying(in))) {
			charge(in, payer, cost);
			return 0;
		}
	}
	if (cookie & COOKIE_MARKED && !mark_of(in, owner_of(regs))) {
		charge(in, payer, cost);
		return 0;
	}
	int kept = 0;
	struct machine *m = claim(in);
	if (m) {
#pragma unroll
		for (int i = 0; i < AMD64_WORDS; i++)
			m->r[REG_CPU + i] = regs[i];
		if (is_arm64)
#pragma unroll
			for (int i = AMD64_WORDS; i < ARM64_WORDS; i++)
				m->r[REG_CPU + i] = regs[i];
		m->pc = cookie & COOKIE_START;
		m->trap_cost = cost;
		m->guarded = cookie & COOKIE_GUARDED;
		m->only_counts = only_counts;
		m->rounds = m->reads = m->stopped = m->late_pops = m->slow_rounds = m->kept = 0;
		cost += run(m, in);
		kept = m->kept && !m->stopped;
		unclaim(m, in);
	} else if (cookie & COOKIE_ENTRY) {
		add(in->counts[COUNT_HITS], !only_counts);
		add(in->counts[COUNT_DROPPED], !only_counts);
	} else {
		add(in->mark_generation, 2);
	}
	if (cookie & COOKIE_KEEPER) {
		if (!kept)
			forget(in);
		payer = &in->accounts[ACCOUNT_KEEPERS];
	} else {
		u64 slot = fresh(payer->traps);
		opaque(slot);
		in->recent[slot % RECENT_TRAPS] = (cookie & COOKIE_START) + 1;
	}
	charge(in, payer, cost);
	return 0;
}
