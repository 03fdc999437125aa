#include "unwind/rule_cache.h"

struct interned {
	const void *bytes;
	size_t size;
};

void rule_cache_forget_code(struct rule_cache *cache)
{
	struct code_facts *facts = &cache->facts;

	for (size_t i = 0; i < ARRAY_SIZE(facts->rules); i++)
		map_deinit(&facts->rules[i]);
	map_deinit(&facts->follows_call);
	map_deinit(&facts->call_targets);
	map_deinit(&facts->may_leave);
	map_deinit(&facts->may_return);
	map_deinit(&facts->popped_arguments);
	map_deinit(&facts->data_in_code);
	map_deinit(&facts->imports.symbols);
	map_deinit(&facts->jumps.scanned);
	vector_deinit(&facts->jumps.sorted);
	walked_functions_deinit(&facts->large_functions);
	map_deinit(&facts->decoded);
	arena_deinit(&facts->instructions);
	*facts = (struct code_facts){ 0 };
}

void rule_cache_deinit(struct rule_cache *cache)
{
	rule_cache_forget_code(cache);
	for (size_t i = 0; i < ARRAY_SIZE(cache->debug_frames); i++)
		cfi_table_deinit(&cache->debug_frames[i]);
	section_deinit(&cache->exidx);
	table_deinit(&cache->interned);
	arena_deinit(&cache->arena);
}

static void deinit_part(void *cache)
{
	rule_cache_deinit(cache);
}

struct error *rule_cache_of(struct image *image, struct rule_cache **cache)
{
	static const struct image_part_type type = { IMAGE_RULES, sizeof(struct rule_cache),
						     .deinit = deinit_part };

	TRY_ALLOC(*cache = image_part(image, &type));
	return NULL;
}

static bool has_same_bytes(const void *item, const void *key)
{
	const struct interned *a = item, *b = key;

	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

const void *rule_cache_intern(struct rule_cache *cache, const void *bytes, size_t size)
{
	struct interned wanted = { bytes, size };
	uint64_t hash = hash_bytes(bytes, size);
	struct interned *kept = table_find(&cache->interned, hash, has_same_bytes, &wanted);

	if (kept)
		return kept->bytes;
	wanted.bytes = arena_copy(&cache->arena, bytes, size);
	kept = wanted.bytes ? arena_copy(&cache->arena, &wanted, sizeof(wanted)) : NULL;
	return kept && table_add(&cache->interned, hash, kept) ? kept->bytes : NULL;
}

struct error *rule_cache_follows_call(const struct location *at, bool *follows_call)
{
	struct map *answers = &at->cache->facts.follows_call;
	uint64_t known = map_get_number(answers, at->address);

	*follows_call = known ? known - 1 : at->abi->follows_call(&at->code, at->address);
	TRY_ALLOC(known || map_set_number(answers, at->address, 1 + *follows_call));
	return NULL;
}

struct error *rule_cache_call_target(const struct location *at, uint64_t address, uint64_t *target)
{
	struct map *answers = &at->cache->facts.call_targets;
	uint64_t known = map_get_number(answers, address);

	*target = known ?: at->abi->call_target(&at->code, address);
	TRY_ALLOC(known || !*target || map_set_number(answers, address, *target));
	return NULL;
}
