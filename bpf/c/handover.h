// Handing the hits of some instances over to others, without a gap or an
// overlap. For a while both are attached. The successors defer until the loader
// writes the handover's number into their family, and have every hit from then on.
//
// That moment may fall between the two programs of one trap. The kernel runs the
// newer of an instruction's programs first, so the successor decides for both: if
// it defers, it leaves a mark, which gives the predecessor one last hit.
#pragma once

struct deferral_key {
	u32 family; // of the successor
	u32 thread;
};

struct deferral {
	u64 pc, handover;
};

struct {
	number(type, MAP_LRU_HASH);
	number(max_entries, 1); // set by the loader
	typed(key, struct deferral_key);
	typed(value, struct deferral);
} deferrals SEC(".maps");

// After so long, no trap from before a handover is still under way.
#define HANDOVER_NS 1000000000

INLINE int just_handed_over(struct family *f) { return now() - fresh(f->handed_at) < HANDOVER_NS; }

// take_mark removes the mark that this thread's last trap left, and says whether it was of this one.
INLINE int take_mark(struct deferral_key *key, u64 pc, u32 handover) {
	struct deferral *mark = map_lookup(&deferrals, key);
	return mark && mark->pc == pc && mark->handover == handover && !map_delete(&deferrals, key);
}

// settle_claim is has_hit for an instance that takes part in a handover.
GLOBAL int settle_claim(struct instance *in, u64 pc, u32 armed) {
	if (!in)
		return 0;
	u32 until = fresh(in->until), from = fresh(in->from);
	struct deferral_key key = {fresh(in->heir), this_thread()};
	if (until) {
		struct family *heir = map_lookup(&families, &key.family);
		if (!heir)
			return 0;
		if (fresh(heir->handover) >= until)
			return just_handed_over(heir) && take_mark(&key, pc, until);
	}
	key.family = in->family;
	struct family *own = map_lookup(&families, &key.family);
	if (!from || !own)
		return armed;
	if (fresh(own->handover) < from) {
		struct deferral mark = {pc, from};
		map_update(&deferrals, &key, &mark, UPDATE_ANY);
		return 0;
	}
	if (just_handed_over(own))
		take_mark(&key, pc, from); // which an earlier trap left, and the predecessor must not find
	else
		in->from = 0;
	return armed;
}

// has_hit says whether a trap at pc is the instance's to count.
INLINE int has_hit(struct instance *in, u64 pc, u32 armed) {
	return fresh(in->from) | fresh(in->until) ? settle_claim(in, pc, armed) : armed;
}
