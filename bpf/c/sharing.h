// Sharing the host's pools among probes. What one has taken cannot be taken
// back, so it may hold more only while much is free: up to
// greed × free² ÷ size. With a greed of 2 a probe that is alone stops at half
// of a pool, and with 8 at 70%. agent/internal/fair has the reasoning.
//
// Racing hits may each take a little more than the share.
#pragma once

enum pool { POOL_CALLS, POOL_CHUNKS, POOL_SERIES, POOL_MACHINES, POOL_MARKS, POOLS };

// A holding is what one probe has of the pools, in all its processes.
struct holding {
	s64 of[POOLS];
	u64 unread;     // at most this many of the ring's bytes,
	u64 unread_end; // which end at this position
};

// A probe's is found by a hash of its name. Two that collide have one share between them.
#define HOLDINGS (1 << 14)
struct holding holdings[HOLDINGS];
s64 used[POOLS];

// An instance may hold this part of a share even when its probe holds all of
// one, so that a probe's busy processes do not crowd out its quiet ones.
#define QUIET_PART 64

INLINE struct holding *holding_of(struct instance *in) {
	u64 index = in->probe;
	opaque(index);
	return &holdings[index % HOLDINGS];
}

INLINE s64 share(s64 size, s64 taken, u64 greed) {
	u64 free = size - taken;
	return taken < size ? 1 + greed * free * free / size : 0;
}

// within says whether an instance that holds own of a pool may take more, given its probe's share.
INLINE int within(struct instance *in, enum pool pool, s64 own, s64 share) {
	return holding_of(in)->of[pool] < share || own < (s64)((u64)share / QUIET_PART);
}

// account counts what an instance has taken or, if n is negative, given back.
INLINE void account(struct instance *in, enum pool pool, s64 n) {
	add(holding_of(in)->of[pool], n);
	add(used[pool], n);
}

// A hit's own machine is its CPU's first. If a hit that is waiting for a page, or
// was preempted, has that one, it borrows another. Only those are accounted for.
#define CLAIM_TRIES 64
#define MACHINES_PER_CPU 4

INLINE struct machine *claim(struct instance *in) {
	u32 first = this_cpu() * MACHINES_PER_CPU;
	for (u32 i = 0; i < CLAIM_TRIES; i++) {
		u32 index = (first + i) % machine_count;
		struct machine *m = map_lookup(&machines, &index);
		if (m && swap_if(m->claimed, 0, 1)) {
			m->index = index;
			m->borrowed = i;
			if (i)
				account(in, POOL_MACHINES, 1);
			return m;
		}
		if (!i && holding_of(in)->of[POOL_MACHINES] >= share(machine_count, used[POOL_MACHINES], 8))
			break;
	}
	return 0;
}

INLINE void unclaim(struct machine *m, struct instance *in) {
	if (m->borrowed)
		account(in, POOL_MACHINES, -1);
	__sync_lock_test_and_set(&m->claimed, 0);
}
