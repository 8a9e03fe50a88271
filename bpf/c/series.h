// A metric's series. An instance numbers its labels as it meets them, so the
// loader reads its series by number, without walking other instances'.
#pragma once

#define SERIES (1 << 17)
// The rest are for the instances' series of other labels.
#define LABELLED_SERIES (SERIES - SERIES / 8)

struct label_key {
	struct series_label label;
	u64 instance;
};

struct series_key {
	u32 instance, number;
};

struct {
	number(type, MAP_HASH);
	number(map_flags, NO_PREALLOC);
	number(max_entries, SERIES);
	typed(key, struct label_key);
	typed(value, u32);
} labels SEC(".maps");

struct {
	number(type, MAP_HASH);
	number(map_flags, NO_PREALLOC);
	number(max_entries, SERIES);
	typed(key, struct series_key);
	typed(value, struct series);
} series SEC(".maps");

const struct series empty_series = {};

// The series of the labels that found no number comes first.
#define OTHER_SERIES 0

// Linux 6.1 allows 512 bytes of stack for a whole chain of calls, and wants a
// key there. So a label is copied a word at a time, which spills nothing.
INLINE void copy_label(void *to, const void *from) {
	_Static_assert(sizeof(struct series_label) % 8 == 0, "a label is whole words");
#pragma unroll
	for (u32 i = 0; i < sizeof(struct series_label) / 8; i++)
		((volatile u64 *)to)[i] = ((const volatile u64 *)from)[i];
}

INLINE u32 number_of(struct instance *in, struct label_key *key) {
	u32 *known = map_lookup(&labels, key);
	if (known)
		return *known;
	if (in->series >= MAX_SERIES || !within(in, POOL_SERIES, in->series, share(LABELLED_SERIES, used[POOL_SERIES], 8)))
		return OTHER_SERIES;
	account(in, POOL_SERIES, 1);
	u32 number = add(in->series, 1) + 1;
	if (number > MAX_SERIES)
		return OTHER_SERIES;
	// The series has its label before any hit can find it. A thread that loses
	// a race for a label leaves an empty series behind.
	struct series_key at = {in->id, number};
	map_update(&series, &at, &empty_series, UPDATE_NEW);
	struct series *s = map_lookup(&series, &at);
	if (!s)
		return OTHER_SERIES;
	copy_label(s, &key->label);
	map_update(&labels, key, &number, UPDATE_NEW);
	known = map_lookup(&labels, key);
	return known ? *known : OTHER_SERIES;
}

// bucket_of has no branch on the value, which would multiply the verifier's paths.
INLINE u64 bucket_of(u64 positive) {
	u64 rest = positive - 1, bucket = 1;
#pragma unroll
	for (u64 bits = 32; bits; bits /= 2) {
		u64 any = -(rest >> bits);
		opaque(any);
		u64 shift = (s64)any >> 63 & bits;
		bucket += shift;
		rest >>= shift;
	}
	return bucket + rest;
}

// observe says whether the hit was counted.
GLOBAL int observe(struct machine *m, struct instance *in, u64 label_at, u32 has_value, s64 value) {
	opaque(label_at);
	if (!m || !in || label_at > MEMORY_END)
		return 0;
	struct label_key key;
	copy_label(&key.label, memory_at(m, label_at));
	key.instance = in->id;
	struct series_key at = {in->id, number_of(in, &key)};
	struct series *s = map_lookup(&series, &at);
	if (!s) {
		map_update(&series, &at, &empty_series, UPDATE_NEW);
		if (!(s = map_lookup(&series, &at)))
			return 0;
	}
	add(s->count, 1);
	if (!has_value)
		return 1;
	u64 bucket = value > 0 ? bucket_of(value) : 0;
	opaque(bucket);
	if (bucket < BUCKETS)
		add(s->buckets[bucket], 1);
	// The low half carries into the high once in billions of hits.
	u64 low = add(s->sum_low, (u32)value);
	add(s->sum_high, value >> 32);
	if (low >> 62 && swap_if(s->sum_low, low + (u32)value, (u32)value + (u64)(u32)low))
		add(s->sum_high, low >> 32);
	return 1;
}
