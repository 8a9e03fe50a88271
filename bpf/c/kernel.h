// What the interpreter uses of the kernel's BPF interface. The numbers are
// those of linux/bpf.h, which are fixed for good, so no header is needed and
// the object is the same wherever it is built.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int s32;
typedef long long s64;

#define SEC(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline))

// A global function is verified once, apart from its callers, which is what
// lets an interpreter through the verifier. Its pointers may be null.
// Calls nest at most 8 deep, a limit that only older kernels hold them to.
#define GLOBAL __attribute__((noinline))

// Stops the compiler from checking one copy of a value and using another.
#define opaque(x) asm volatile("" : "+r"(x))

#define number(name, n) int (*name)[n]
#define typed(name, t) typeof(t) *name

enum { MAP_HASH = 1, MAP_ARRAY = 2, MAP_LRU_HASH = 9, MAP_RINGBUF = 27 };
enum { NO_PREALLOC = 1, MMAPABLE = 1 << 10 };
enum { UPDATE_ANY = 0, UPDATE_NEW = 1 };
enum { RING_NO_WAKEUP = 1, RING_FORCE_WAKEUP = 2 };
enum { RING_UNREAD = 0, RING_SIZE = 1, RING_READ_TO = 2, RING_WRITTEN_TO = 3 };

static void *(*const map_lookup)(void *map, const void *key) = (void *)1;
static long (*const map_update)(void *map, const void *key, const void *value, u64 flags) = (void *)2;
static long (*const map_delete)(void *map, const void *key) = (void *)3;
static u64 (*const now)(void) = (void *)5;
static u32 (*const this_cpu)(void) = (void *)8;
static u64 (*const this_task)(void) = (void *)14;
static long (*const ring_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static u64 (*const ring_query)(void *ring, u64 what) = (void *)134;
static long (*const copy_from_user)(void *to, u32 size, u64 from) = (void *)148;
static long (*const map_for_each)(void *map, void *callback, void *context, u64 flags) = (void *)164;
static u64 (*const attach_cookie)(void *regs) = (void *)174;
static long (*const loop)(u32 times, void *callback, void *context, u64 flags) = (void *)181;

#define this_thread() ((u32)this_task())
#define add(place, n) __sync_fetch_and_add(&(place), (n))
#define swap_if(place, old, new) __sync_bool_compare_and_swap(&(place), (old), (new))
#define fresh(place) (*(volatile typeof(place) *)&(place))
