#include "unwind/sites.h"

#include "unwind/arm/sigpage.h"

static struct rule_cache *anonymous_cache(struct sites *sites, const struct space *space)
{
	struct rule_cache *cache = map_get(&sites->anonymous, space->tag);

	if (cache)
		return cache;
	cache = calloc(1, sizeof(*cache));
	if (cache && map_set(&sites->anonymous, space->tag, cache))
		return cache;
	free(cache);
	return NULL;
}

/* The image outlasts the location: the space holds it, or else the store does. */
static struct error *locate_in_image(struct sites *sites, const struct mapping *mapping,
				     struct location *at)
{
	uint64_t offset = mapping_frame_offset(mapping, location_instruction(at));
	const struct image_segment *segment;
	struct image *image = mapping->image;
	uint64_t address;

	if (!image)
		TRY(store_find_and_keep(sites->store, mapping->module, &image));
	if (!image || image->arch != at->abi->arch || !image_address_of(image, offset, &address))
		return NULL;
	segment = image_segment_at(image, address);
	at->address += address - location_instruction(at);
	at->code = (struct code){ .image = image,
				  .start = segment->address,
				  .end = segment->address + segment->size };
	return rule_cache_of(image, &at->cache);
}

static struct error *locate_anonymous(struct sites *sites, const struct space *space,
				      const struct mapping *mapping, struct location *at)
{
	bool is_sigpage = strcmp(mapping->module->path, MODULE_SIGPAGE) == 0;

	at->code = (struct code){ .source = is_sigpage ? arm_sigpage_source() : sites->source,
				  .start = mapping->start,
				  .end = mapping->end };
	at->cache = anonymous_cache(sites, space);
	TRY_ALLOC(at->cache);
	return NULL;
}

static uint64_t without_mode(const struct abi *abi, uint64_t address)
{
	return abi ? address & ~abi->mode_bit : address;
}

struct error *sites_locate(struct sites *sites, const struct abi *abi, const struct space *space,
			   struct site_key key, struct location *at)
{
	const struct mapping *mapping =
		space_find(space, without_mode(abi, key.address) - key.is_return);

	*at = (struct location){ abi, &sites->extensions, .address = key.address,
				 .is_return = key.is_return };
	if (!abi || !mapping)
		return NULL;
	TRY(mapping->kind == FRAME_USER ? locate_in_image(sites, mapping, at)
					: locate_anonymous(sites, space, mapping, at));
	if (abi->add_mode && at->cache && !at->is_return)
		TRY(abi->add_mode(&at->code, &at->address));
	return NULL;
}

static bool is_known_to_hook(const struct sites *sites, const struct location *at)
{
	const struct unwind_hook *hook = sites->hook;

	return at->cache && !at->code.image && hook && hook->knows_code &&
	       hook->knows_code(hook, at->address);
}

/* Stands for a rule that has not been made: see @defers_rules in hook.h. */
static const struct rule deferred_rule = { .method = FOUND_BY_ANALYSIS };

bool site_is_deferred(const struct site *site)
{
	return site->rule == &deferred_rule;
}

struct error *sites_find_rule(const struct sites *sites, const struct location *at,
			      const struct rule **rule)
{
	enum frame_method skipped = sites->hides_cfi ? FOUND_BY_CFI : FOUND_IN_REGISTERS;

	return sources_find_next(at, is_known_to_hook(sites, at) ? FOUND_BY_ANALYSIS : skipped,
				 rule);
}

/* Where a return address follows no call, only its rule can tell whether it is plausible. */
static struct error *may_defer(const struct sites *sites, const struct location *at, bool *may)
{
	*may = at->cache && !at->code.image && sites->hook && sites->hook->defers_rules;
	return *may && at->is_return ? rule_cache_follows_call(at, may) : NULL;
}

static struct error *describe(const struct sites *sites, const struct location *at, bool has_record,
			      struct site *site)
{
	bool is_plausible = true, defers;

	TRY(may_defer(sites, at, &defers));
	if (defers)
		site->rule = &deferred_rule;
	else if (has_record && at->cache && !at->code.image)
		TRY(sources_find(at, FOUND_BY_FRAME_POINTER, &site->rule));
	else
		TRY(sites_find_rule(sites, at, &site->rule));
	/* The kernel plants the address of the signal trampoline, which nothing has called. */
	if (at->cache && at->is_return && !site->rule->is_signal && !site->rule->is_planted)
		TRY(rule_cache_follows_call(at, &is_plausible));
	site->is_plausible = is_plausible;
	/* Only an interpreter returns to such an address, and analysis cannot follow one. */
	if (!is_plausible && !at->code.image)
		TRY(sources_find(at, FOUND_BY_FRAME_POINTER, &site->rule));
	return NULL;
}

static struct frame *frame_of(struct catalog *catalog, const struct abi *abi,
			      const struct mapping *mapping, const struct site *site)
{
	const struct frame key = {
		.module = mapping->module,
		.offset = mapping_frame_offset(mapping, without_mode(abi, site->address)),
		.kind = mapping->kind,
		.method = site->method,
		.is_return = site->is_return && !(site->rule && site->rule->is_signal),
	};

	return catalog_frame(catalog, &key);
}

struct error *sites_find(struct sites *sites, const struct abi *abi, const struct space *space,
			 struct site_key key, const struct snapshot *snapshot, struct site *site)
{
	const struct site *cached = sites_peek(sites, space, key);
	const struct mapping *mapping;
	struct location at;

	if (cached) {
		*site = *cached;
		return NULL;
	}
	*site = (struct site){ .address = key.address,
			       .tag = space->tag,
			       .method = key.method,
			       .is_return = key.is_return };
	mapping = space_find(space, without_mode(abi, key.address) - key.is_return);
	if (!mapping)
		return NULL;
	TRY(sites_locate(sites, abi, space, key, &at));
	at.snapshot = snapshot;
	TRY(describe(sites, &at, key.has_record, site));
	site->frame = frame_of(sites->catalog, abi, mapping, site);
	TRY_ALLOC(site->frame && site_table_add(&sites->table, site));
	return NULL;
}

struct error *sites_make_unmapped(struct sites *sites, const struct rule *rule, struct site *site)
{
	const struct frame key = { .module = catalog_module(sites->catalog, MODULE_UNKNOWN, NULL),
				   .offset = site->address,
				   .kind = FRAME_UNMAPPED };

	site->frame = key.module ? catalog_frame(sites->catalog, &key) : NULL;
	TRY_ALLOC(site->frame);
	site->rule = rule;
	site->is_plausible = rule != NULL;
	return NULL;
}

void sites_expire_range(struct sites *sites, uint64_t start, uint64_t end)
{
	site_table_drop_anonymous(&sites->table, start, end);
	map_for_each(slot, &sites->anonymous)
		rule_cache_forget_code(slot->pointer);
}

void sites_expire(struct sites *sites)
{
	site_table_drop_anonymous(&sites->table, 0, UINT64_MAX);
	map_for_each(slot, &sites->anonymous) {
		rule_cache_deinit(slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&sites->anonymous);
}

void sites_deinit(struct sites *sites)
{
	sites_expire(sites);
	site_table_deinit(&sites->table);
}
