#include "runtimes/v8/ages.h"

/* No more than this many of those since the sample are looked at. */
#define MAX_SIGHTINGS 256

/* A script that was newer than all that its thread had been seen to have. */
struct v8_sighting {
	uint32_t id;
	uint64_t time_ns; /* after it was read, or 0 */
	const struct v8_sighting *previous;
};

void v8_ages_begin(struct v8_ages *ages, const struct runtime_sample *sample)
{
	if (ages->undated)
		TAKE(ages->undated)->time_ns = runtime_memory_time(sample->memory);
	ages->tid = sample->memory->tid;
	ages->time_ns = sample->time_ns;
}

struct error *v8_ages_note(struct v8_ages *ages, struct v8_heap *heap, uint32_t id)
{
	const struct v8_sighting seen = { .previous = map_get(&ages->newest, ages->tid) };

	if (seen.previous && seen.previous->id >= id)
		return NULL;
	if (!ages->undated) {
		TRY_ALLOC(ages->undated = arena_copy(&heap->known, &seen, sizeof(seen)));
		TRY_ALLOC(map_set(&ages->newest, ages->tid, ages->undated));
	}
	ages->undated->id = id;
	return NULL;
}

bool v8_ages_precedes_sample(const struct v8_ages *ages, uint32_t id)
{
	const struct v8_sighting *seen = map_get(&ages->newest, ages->tid);

	for (int i = 0; i < MAX_SIGHTINGS && seen && seen->id >= id; i++, seen = seen->previous) {
		if (seen->time_ns && seen->time_ns < ages->time_ns)
			return true;
	}
	return false;
}

void v8_ages_deinit(struct v8_ages *ages)
{
	map_deinit(&ages->newest);
}
