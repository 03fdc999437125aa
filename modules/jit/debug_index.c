#include "modules/jit/debug_index.h"

#include "core/clock.h"
#include "modules/process_memory.h"

/* A process that has freed some code is expected to free more for this long. */
#define REPLACING_NS (10 * NS_PER_S)

/* A removed object is kept this long, for samples that come late. */
#define KEEP_NS NS_PER_S
#define MIN_FREED_BYTES MIB

#define MAX_HASHED_BYTES (16 * KIB)

static struct debug_function *function_of(const struct jit_code *code)
{
	return code ? code->data : NULL;
}

static bool is_present(const struct debug_object *object)
{
	return object->last_seen_ns == UINT64_MAX;
}

static bool is_same_function(const struct jit_code *a, const struct jit_code *b)
{
	return a->start == b->start && a->size == b->size && a->name && b->name &&
	       strcmp(a->name, b->name) == 0;
}

/*
 * Android 10's ART runs new code before it lists that, and only then removes what it has collected
 * from the same place. But it never patches code, so the instructions show whose they are.
 */
static void check_code(const struct debug_index *index, struct debug_function *function)
{
	size_t size = MIN(function->code.size, MAX_HASHED_BYTES);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), hash = function->code_hash;
	uint8_t bytes[MAX_HASHED_BYTES];

	if (process_memory_read(index->pid, function->code.start, bytes, size) == size)
		hash = hash_bytes(bytes, size);
	function->is_overwritten = function->code_hash && hash != function->code_hash;
	if (function->is_overwritten)
		return;
	function->code_hash = hash;
	function->checked_ns = now_ns;
}

static bool has_its_code(const struct debug_index *index, struct debug_function *function,
			 uint64_t time_ns)
{
	if (!function->object->is_from_art)
		return true;
	if (time_ns > function->checked_ns && !function->is_overwritten)
		check_code(index, function);
	return time_ns <= function->checked_ns || !function->is_overwritten;
}

/* ART packs the objects of functions that are already running into one, and removes the rest. */
static void date_function(struct debug_index *index, struct debug_function *function,
			  const struct debug_change *change)
{
	const struct debug_object *object = function->object;
	struct jit_code *code = &function->code;
	const struct debug_function *before =
		function_of(code_list_find(&index->list, code->start, UINT64_MAX));

	code->data = function;
	code->time_ns = change->earliest_ns;
	code->doubt_ns = change->latest_ns - change->earliest_ns;
	if (!before || !is_present(before->object))
		return;
	if (!is_same_function(&before->code, code)) {
		index->replaced_ns = MAX(index->replaced_ns, change->latest_ns);
	} else if (object->is_from_art && !object->has_exact_time && !before->is_overwritten) {
		code->time_ns = before->code.time_ns;
		code->doubt_ns = before->code.doubt_ns;
		function->code_hash = before->code_hash;
		function->checked_ns = before->checked_ns;
		before->object->packed_count++;
	}
}

static struct error *list_functions(struct debug_index *index, const struct debug_object *object)
{
	vector_for_each(function, &object->functions)
		TRY_ALLOC(code_list_add(&index->list, &function->code));
	return NULL;
}

static struct error *add(struct debug_index *index, struct debug_change *change, bool wants_lines)
{
	struct debug_object *object;

	if (index->size >= DEBUG_INDEX_MAX_BYTES) {
		index->skipped_count++;
		return NULL;
	}
	TRY_ALLOC(vector_reserve(&index->objects, index->objects.count + 1));
	TRY(debug_object_parse(TAKE(change->bytes), change->size, wants_lines, &object));
	index->objects.items[index->objects.count++] = object;
	index->size += object->size;
	object->is_from_art = change->is_from_art;
	object->has_exact_time =
		change->is_from_art && object->functions.count == 1 && !object->is_compressed;
	object->last_seen_ns = UINT64_MAX;
	vector_for_each(function, &object->functions) {
		date_function(index, function, change);
		if (object->is_from_art && !function->checked_ns)
			check_code(index, function);
	}
	TRY_ALLOC(map_set(&index->present, change->id, object));
	return list_functions(index, object);
}

static void remove_object(struct debug_index *index, const struct debug_change *change)
{
	struct debug_object *object = map_remove(&index->present, change->id);

	if (!object)
		return;
	object->last_seen_ns = change->earliest_ns;
	index->removed_size += object->size;
	if (object->packed_count < object->functions.count)
		index->replaced_ns = MAX(index->replaced_ns, change->latest_ns);
}

/* The list is made again, so this waits until as much has been removed as is left. */
static struct error *free_removed(struct debug_index *index, uint64_t time_ns)
{
	size_t kept = 0;

	if (index->removed_size < MAX(index->size / 2, MIN_FREED_BYTES))
		return NULL;
	index->removed_size = 0;
	code_list_deinit(&index->list);
	vector_for_each(object, &index->objects) {
		if ((*object)->last_seen_ns >= excess(time_ns, KEEP_NS)) {
			index->objects.items[kept++] = *object;
		} else {
			index->size -= (*object)->size;
			debug_object_free(*object);
		}
	}
	index->objects.count = kept;
	vector_for_each(object, &index->objects)
		TRY(list_functions(index, *object));
	return NULL;
}

struct error *debug_index_update(struct debug_index *index, struct debug_news *news,
				 uint64_t time_ns, bool wants_lines)
{
	index->pid = news->pid;
	TRY(free_removed(index, time_ns));
	vector_for_each(change, &news->changes) {
		if (change->bytes)
			TRY(add(index, change, wants_lines));
		else
			remove_object(index, change);
	}
	index->last_ns = news->last_ns;
	index->skipped_count += news->skipped_count;
	return NULL;
}

const struct debug_function *debug_index_find(const struct debug_index *index, uint64_t address,
					      uint64_t time_ns)
{
	const struct jit_code *code = code_list_find(&index->list, address, time_ns);
	bool is_replacing = index->replaced_ns && time_ns < index->replaced_ns + REPLACING_NS;
	struct debug_function *function = function_of(code);

	if (!code || time_ns < code->time_ns || time_ns > function->object->last_seen_ns)
		return NULL;
	if (time_ns - code->time_ns < code->doubt_ns &&
	    (is_replacing || function->object->has_exact_time))
		return NULL;
	if (is_replacing && index->last_ns && time_ns > index->last_ns)
		return NULL;
	return has_its_code(index, function, time_ns) ? function : NULL;
}

void debug_index_deinit(struct debug_index *index)
{
	vector_for_each(object, &index->objects)
		debug_object_free(*object);
	vector_deinit(&index->objects);
	map_deinit(&index->present);
	code_list_deinit(&index->list);
}
