#include "runtimes/v8/code_cache.h"

/* After a search for code has failed, none is made this near to it in the same round. */
#define BARREN_SIZE 256

static struct v8_code *look_up(const struct v8_code_cache *cache, const struct v8_clues *clues)
{
	const size_t rank = vector_rank(&cache->sorted, clues->address);
	struct v8_code *code = rank ? cache->sorted.items[rank - 1].code : NULL;

	if (!code || clues->is_bytecode != (code->kind == V8_CODE_BYTECODE))
		return NULL;
	if (clues->is_bytecode)
		return code->bytecode == clues->address ? code : NULL;
	return clues->address >= code->start && clues->address < code->end ? code : NULL;
}

/* Takes the place of all that it overlaps. */
static struct error *insert(struct v8_code_cache *cache, struct v8_code *code)
{
	size_t first = vector_rank(&cache->sorted, code->header);
	const size_t end = MAX(vector_rank(&cache->sorted, code->end - 1), first);
	struct v8_cached_code *items;

	TRY_ALLOC(vector_reserve(&cache->sorted, cache->sorted.count + 1));
	items = cache->sorted.items;
	if (first && items[first - 1].code->end > code->header)
		first--;
	memmove(items + first + 1, items + end, (cache->sorted.count - end) * sizeof(*items));
	items[first] = (struct v8_cached_code){ code->header, code };
	cache->sorted.count = cache->sorted.count - (end - first) + 1;
	return NULL;
}

static struct error *read_anew(struct v8_code_cache *cache, const struct v8_clues *clues,
			       struct v8_code **code)
{
	const uint64_t place = clues->is_bytecode ? clues->address : clues->address / BARREN_SIZE;

	*code = NULL;
	if (map_get_number(&cache->barren, place))
		return NULL;
	TRY(clues->is_bytecode ? v8_code_read_bytecode(&cache->reader, clues->address, code)
			       : v8_code_read_around(&cache->reader, clues->address, code));
	if (!*code) {
		TRY_ALLOC(map_set_number(&cache->barren, place, 1));
		return NULL;
	}
	(*code)->bound_round = (*code)->checked_round = (*code)->verified_round =
		cache->reader.heap->round;
	return insert(cache, *code);
}

/*
 * Whether the code has been found in its place after the sample. Only its function tells it from
 * code that was made in the same way, and has the same addresses throughout.
 */
static struct error *check(struct v8_code_cache *cache, struct v8_code *code,
			   const struct v8_clues *clues, bool *is_there)
{
	struct v8_heap *heap = cache->reader.heap;
	struct v8_function *owner;

	*is_there = false;
	if (code->checked_round != heap->round) {
		const uint64_t fingerprint = v8_code_read_fingerprint(heap, code);

		/* The process may have ended, and then this is all that there is. */
		*is_there = !fingerprint && clues->function && clues->function == code->function;
		if (fingerprint != code->fingerprint)
			return NULL;
		code->checked_round = heap->round;
	}
	if (code->verified_round != heap->round && code->function != clues->function) {
		if (!code->function) {
			*is_there = code->kind != V8_CODE_OTHER;
			return NULL;
		}
		TRY(v8_code_read_owner(&cache->reader, code, code->shared, &owner));
		if (owner != code->function)
			return NULL;
		code->verified_round = heap->round;
	}
	*is_there = true;
	return NULL;
}

static uint64_t read_shared(struct v8_heap *heap, const struct v8_clues *clues)
{
	return v8_heap_member(heap, clues->closure, heap->build->layout.closure_shared);
}

static struct error *bind(struct v8_code_cache *cache, struct v8_code *code,
			  const struct v8_clues *clues)
{
	struct v8_heap *heap = cache->reader.heap;

	code->shared = clues->function ? clues->shared : read_shared(heap, clues);
	code->bound_round = code->verified_round = heap->round;
	return v8_code_read_owner(&cache->reader, code, code->shared, &code->function);
}

/*
 * A program that keeps making scripts and dropping them may get the same addresses each time, for
 * the closure as for the code. So the script must be older than the sample.
 */
static bool may_be_impostor(const struct v8_code_cache *cache, const struct v8_script *script)
{
	return !script || !v8_scripts_is_settled(&cache->reader.functions->scripts, script);
}

/* Optimised code keeps the context that it was called with. Other code has its bytecode instead. */
static bool has_own_closure(struct v8_heap *heap, const struct v8_code *code,
			    const struct v8_clues *clues)
{
	if (read_shared(heap, clues) != code->shared)
		return false;
	if (code->kind == V8_CODE_OPTIMISED)
		return v8_heap_member(heap, clues->closure, heap->build->code.closure_context) ==
		       clues->context;
	return code->kind == V8_CODE_BYTECODE || code->bytecode == clues->bytecode;
}

/* For code of the captured function. Each bytecode array is known by its exact address. */
static bool is_same_code(struct v8_heap *heap, const struct v8_code *code,
			 const struct v8_clues *clues)
{
	uint64_t word;

	if (code->kind == V8_CODE_BYTECODE || v8_heap_precedes_sample(heap, code->bound_round))
		return true;
	if (clues->mark &&
	    v8_heap_read(heap, V8_MARKED_WORD(clues->marked_address), &word, sizeof(word)))
		return V8_MARK_OF(word) == clues->mark;
	return code->was_seen_running;
}

static bool was_running(struct v8_code_cache *cache, struct v8_code *code,
			const struct v8_clues *clues)
{
	struct v8_heap *heap = cache->reader.heap;

	if (!code->function)
		return code->kind == V8_CODE_OTHER;
	if (code->function == clues->function)
		return code->was_seen_running = is_same_code(heap, code, clues);
	if (clues->is_certain)
		return false;
	return code->was_seen_running || v8_heap_precedes_sample(heap, code->bound_round) ||
	       (!may_be_impostor(cache, code->function->script) &&
		has_own_closure(heap, code, clues));
}

struct error *v8_code_cache_find(struct v8_code_cache *cache, const struct v8_clues *clues,
				 const struct v8_code **found)
{
	struct v8_code *code = look_up(cache, clues);
	bool is_there = false;

	*found = NULL;
	if (code)
		TRY(check(cache, code, clues, &is_there));
	if (!is_there)
		TRY(read_anew(cache, clues, &code));
	if (!code)
		return NULL;
	if (!code->function && code->bytecode)
		TRY(bind(cache, code, clues));
	*found = was_running(cache, code, clues) ? code : NULL;
	return NULL;
}

void v8_code_cache_begin_round(struct v8_code_cache *cache)
{
	map_clear(&cache->barren);
}

void v8_code_cache_deinit(struct v8_code_cache *cache)
{
	v8_code_reader_deinit(&cache->reader);
	vector_deinit(&cache->sorted);
	map_deinit(&cache->barren);
}
