#include "preload/blocks.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak syscall

/*
 * A block goes into the first level whose bucket for it has room. Each level is eight times as
 * large as the last, so a program touches few pages unless it has many blocks.
 */
#define BUCKET_SLOTS 8 /* a line of the cache */
#define FIRST_LEVEL_BITS 9
#define LEVEL_STEP_BITS 3
#define LEVEL_COUNT 4
#define SMALL_LEVELS 2
#define FIRST_LEVEL_SLOTS ((size_t)BUCKET_SLOTS << FIRST_LEVEL_BITS)
#define SLOTS_BELOW(level)                                             \
	(FIRST_LEVEL_SLOTS * ((1U << LEVEL_STEP_BITS * (level)) - 1) / \
	 ((1U << LEVEL_STEP_BITS) - 1))

/* A slot holds one of these, or a block's address. */
#define SLOT_FREE 0
#define SLOT_TAKEN 1

_Atomic uint16_t blocks_filter[1 << BLOCKS_FILTER_BITS];

static _Alignas(PRELOAD_CACHE_LINE) atomic_uintptr_t small_slots[SLOTS_BELOW(SMALL_LEVELS)];
static atomic_uintptr_t *_Atomic large_slots;
static atomic_bool is_level_used[LEVEL_COUNT];

/* They are mapped only if needed, as even untouched they count for `ulimit -v` and mlockall(). */
static bool map_large_levels(void)
{
	const size_t size =
		(SLOTS_BELOW(LEVEL_COUNT) - SLOTS_BELOW(SMALL_LEVELS)) * sizeof(*small_slots);
	atomic_uintptr_t *none = NULL;
	void *slots;

	if (large_slots)
		return true;
	slots = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
	if (slots == MAP_FAILED)
		return false;
	if (!atomic_compare_exchange_strong(&large_slots, &none, slots))
		syscall(SYS_munmap, slots, size);
	return true;
}

static atomic_uintptr_t *slot_of(uint64_t id)
{
	const size_t index = id - HEAP_FIRST_ID, small_count = SLOTS_BELOW(SMALL_LEVELS);

	return index < small_count ? &small_slots[index] : &large_slots[index - small_count];
}

/* Gives the id of the bucket's first slot. */
static uint64_t bucket_of(const void *block, unsigned level)
{
	const unsigned bits = FIRST_LEVEL_BITS + LEVEL_STEP_BITS * level;
	/* preload_hash() is quicker, but would give one bucket to blocks that are 4 GiB apart. */
	const uint64_t hash = (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15);

	return HEAP_FIRST_ID + SLOTS_BELOW(level) + (hash >> (64 - bits)) * BUCKET_SLOTS;
}

/* Gives the id of a slot in @bucket that it has changed, or HEAP_UNWATCHED. */
static uint64_t exchange(uint64_t bucket, uintptr_t from, uintptr_t to)
{
	atomic_uintptr_t *slots = slot_of(bucket);

	for (size_t i = 0; i < BUCKET_SLOTS; i++) {
		uintptr_t expected = from;

		if (slots[i] == from && atomic_compare_exchange_strong(&slots[i], &expected, to))
			return bucket + i;
	}
	return HEAP_UNWATCHED;
}

uint64_t blocks_add(const void *block)
{
	uint64_t id = HEAP_UNWATCHED;

	for (unsigned level = 0; id == HEAP_UNWATCHED && level < LEVEL_COUNT; level++) {
		if (level == SMALL_LEVELS && !map_large_levels())
			break;
		if (!is_level_used[level])
			is_level_used[level] = true;
		id = exchange(bucket_of(block, level), SLOT_FREE, (uintptr_t)block);
	}
	if (id != HEAP_UNWATCHED)
		++*blocks_counter(block);
	return id;
}

uint64_t blocks_take(const void *block)
{
	uint64_t id = HEAP_UNWATCHED;

	if ((uintptr_t)block <= SLOT_TAKEN)
		return id;
	for (unsigned level = 0;
	     id == HEAP_UNWATCHED && level < LEVEL_COUNT && is_level_used[level]; level++)
		id = exchange(bucket_of(block, level), (uintptr_t)block, SLOT_TAKEN);
	if (id != HEAP_UNWATCHED)
		--*blocks_counter(block);
	return id;
}

void blocks_put_back(uint64_t id, const void *block)
{
	*slot_of(id) = (uintptr_t)block;
	++*blocks_counter(block);
}

void blocks_release(uint64_t id)
{
	*slot_of(id) = SLOT_FREE;
}
