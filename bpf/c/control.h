// What the loader asks of the kernel side. Replacing an instance from user
// space would lose the counts of hits in flight, so it runs this instead.
#pragma once

enum verb {
	VERB_ARM,     // value says whether entry sites start hits; marks are made from the first time that they do
	VERB_WAKE_AT, // value is the new wake_at of the account that subject names
	VERB_SURVEY,  // value says whether one begins or ends
	VERB_LEAVE,   // the instance's series have been freed
	VERB_SWEEP,   // abandon the calls older than value: of the instance, or of all if it is 0

	VERB_ARM_KEEPERS, // value says whether every keeper is attached
	VERB_FREE_KEEPS,  // remove what the instance has kept, or with a value the hints of the kin that it names

	VERB_DISARM_MARKS, // all are missing, and no more are made
	VERB_FREE_MARKS,

	// In these, value is the number of a handover.
	VERB_AWAIT,     // the instance has no hits until then
	VERB_YIELD,     // the instance has none from then on; subject is the heir
	VERB_HAND_OVER, // it happens now, to the instance's family
};

struct request {
	u64 value;
	u32 instance;
	enum verb verb;
	u64 subject;
};

static long sweep(void *map, struct call_key *key, struct call *found, struct request *r) {
	if (r->instance && key->instance != r->instance)
		return 0;
	struct call_key own = *key;
	struct call c = *found;
	if (c.start > r->value || map_delete(&calls, &own))
		return 0;
	struct instance *in = map_lookup(&instances, &own.instance);
	if (in) {
		count_calls(in, -1);
		abandon(in, &c);
	}
	return 0;
}

struct keeps_to_free {
	u32 instance, hints;
};

static long free_keep(void *map, struct keep_key *key, struct keep *found, struct keeps_to_free *which) {
	struct keep_key own = *key;
	if (own.instance == which->instance && (own.generation == HINT_GENERATION) == which->hints)
		map_delete(&keeps, &own);
	return 0;
}

// Inlined, this would share its call of map_for_each with the sweep's, and
// Linux 6.1 refuses one such call on two maps.
GLOBAL int free_keeps(u32 instance, u32 hints) {
	struct keeps_to_free which = {instance, hints};
	map_for_each(&keeps, free_keep, &which, 0);
	return 0;
}

INLINE void hand_over(struct instance *in, u64 handover) {
	u32 id = in->family;
	struct family *f = map_lookup(&families, &id);
	if (f) {
		f->handed_at = now();
		__sync_lock_test_and_set(&f->handover, handover); // a barrier, so that the time is seen first
	}
}

SEC("syscall")
int control(struct request *asked) {
	struct request r = *asked;
	if (r.verb == VERB_SWEEP) {
		u64 t = now();
		r.value = t > r.value ? t - r.value : 0;
		map_for_each(&calls, sweep, &r, 0);
		return 0;
	}
	if (r.verb == VERB_FREE_KEEPS)
		return free_keeps(r.instance, r.value);
	if (r.verb == VERB_FREE_MARKS)
		return free_marks(r.instance);
	struct instance *in = map_lookup(&instances, &r.instance);
	if (!in)
		return 1;
	if (r.verb == VERB_ARM_KEEPERS) {
		// Hits only add 2, and the loader makes one such request at a time.
		if (keepers_armed(fresh(in->generation)) != r.value)
			add(in->generation, 1);
		return 0;
	}
	u64 subject = r.subject;
	opaque(subject);
	switch (r.verb) {
	case VERB_ARM:
		if (r.value && !marks_armed(fresh(in->mark_generation)))
			add(in->mark_generation, 1);
		in->armed = r.value;
		break;
	case VERB_DISARM_MARKS:
		if (marks_armed(fresh(in->mark_generation)))
			add(in->mark_generation, 1);
		break;
	case VERB_WAKE_AT:
		if (subject < ACCOUNTS)
			in->accounts[subject].wake_at = r.value;
		break;
	case VERB_SURVEY:
		r.value ? begin_survey(in) : end_survey(in);
		break;
	case VERB_LEAVE:
		account(in, POOL_SERIES, -in->series);
		break;
	case VERB_AWAIT:
		in->from = r.value;
		break;
	case VERB_YIELD:
		in->heir = subject;
		__sync_lock_test_and_set(&in->until, r.value); // a barrier, so that the heir is seen first
		break;
	case VERB_HAND_OVER:
		hand_over(in, r.value);
		break;
	default:
		break;
	}
	return 0;
}
