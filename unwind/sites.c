#include "unwind/sites.h"

#include "unwind/analysis/analysis.h"

static struct rulebook *anonymous_book(struct sites *sites, const struct space *space)
{
	struct rulebook *book = map_get(&sites->anonymous, space->tag);

	if (book)
		return book;
	book = calloc(1, sizeof(*book));
	if (book && map_set(&sites->anonymous, space->tag, book))
		return book;
	free(book);
	return NULL;
}

/* The image outlasts the spot: the space holds it, or else the store does. */
static struct error *locate_in_image(struct sites *sites, const struct mapping *mapping,
				     struct spot *spot)
{
	uint64_t offset = mapping_frame_offset(mapping, spot->address - spot->is_return);
	const struct image_segment *segment;
	struct image *image = mapping->image;
	uint64_t address;

	if (!image)
		TRY(store_find_for_good(sites->store, mapping->module, &image));
	if (!image || image->arch != spot->abi->arch || !image_address_of(image, offset, &address))
		return NULL;
	segment = image_segment_at(image, address);
	spot->address = address + spot->is_return;
	spot->code = (struct code){ .image = image,
				    .start = segment->address,
				    .end = segment->address + segment->size };
	spot->book = rulebook_of(image);
	TRY_ALLOC(spot->book);
	return NULL;
}

/* Leaves the spot without a book if its code is not at hand. */
static struct error *locate(struct sites *sites, const struct abi *abi, const struct space *space,
			    struct site_key key, struct spot *spot)
{
	const struct mapping *mapping = space_find(space, key.address - key.is_return);

	*spot = (struct spot){ .abi = abi, .address = key.address, .is_return = key.is_return };
	if (!abi || !mapping)
		return NULL;
	if (mapping->kind == FRAME_USER)
		return locate_in_image(sites, mapping, spot);
	spot->code = (struct code){ .source = sites->source,
				    .start = mapping->start,
				    .end = mapping->end };
	spot->book = anonymous_book(sites, space);
	TRY_ALLOC(spot->book);
	return NULL;
}

/* The most trusted rule, of those less trusted than @failed if that is not NULL. */
static struct error *best_rule(const struct sites *sites, const struct spot *spot,
			       const struct rule *failed, const struct rule **rule)
{
	static const enum frame_method order[] = { FOUND_BY_CFI, FOUND_BY_ANALYSIS,
						   FOUND_BY_FRAME_POINTER };

	*rule = NULL;
	for (size_t i = sites->hides_cfi; spot->book && !*rule && i < ARRAY_SIZE(order); i++) {
		if (!failed)
			TRY(rulebook_find(spot, order[i], rule));
		else if (failed->method == order[i])
			failed = NULL;
	}
	return NULL;
}

static struct error *describe(const struct sites *sites, const struct spot *spot, struct site *site)
{
	bool is_credible = true;

	TRY(best_rule(sites, spot, NULL, &site->rule));
	/* The kernel plants the address of the signal trampoline, which nothing has called. */
	if (spot->book && spot->is_return && !site->rule->is_signal && !site->rule->is_planted)
		TRY(rulebook_follows_call(spot, &is_credible));
	site->is_credible = is_credible;
	/* If this is a return address at all, it is an interpreter's, which defies analysis. */
	if (!is_credible && !spot->code.image)
		TRY(rulebook_find(spot, FOUND_BY_FRAME_POINTER, &site->rule));
	return NULL;
}

static struct frame *frame_of(struct catalog *catalog, const struct mapping *mapping,
			      const struct site *site)
{
	const struct frame key = {
		.module = mapping->module,
		.offset = mapping_frame_offset(mapping, site->address),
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
	struct spot spot;

	if (cached) {
		*site = *cached;
		return NULL;
	}
	*site = (struct site){ .address = key.address,
			       .tag = space->tag,
			       .method = key.method,
			       .is_return = key.is_return };
	mapping = space_find(space, key.address - key.is_return);
	if (!mapping)
		return NULL;
	TRY(locate(sites, abi, space, key, &spot));
	spot.snapshot = snapshot;
	TRY(describe(sites, &spot, site));
	site->frame = frame_of(sites->catalog, mapping, site);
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
	site->is_credible = rule != NULL;
	return NULL;
}

struct error *sites_next_rule(struct sites *sites, const struct abi *abi, const struct space *space,
			      struct site_key key, const struct rule **rule)
{
	struct spot spot;

	TRY(locate(sites, abi, space, key, &spot));
	return best_rule(sites, &spot, *rule, rule);
}

struct error *sites_may_return_to(struct sites *sites, const struct abi *abi,
				  const struct space *space, uint64_t address, bool *may_return)
{
	struct spot spot;

	*may_return = space_find(space, address - 1);
	TRY(locate(sites, abi, space, (struct site_key){ address, .is_return = true }, &spot));
	return spot.book ? rulebook_follows_call(&spot, may_return) : NULL;
}

struct error *sites_find_callee(struct sites *sites, const struct abi *abi,
				const struct space *space, uint64_t address, struct callee *callee)
{
	struct spot spot;

	*callee = (struct callee){ 0 };
	TRY(locate(sites, abi, space, (struct site_key){ address, .is_return = true }, &spot));
	if (spot.book)
		TRY(analysis_find_callee(abi, &spot.code, &spot.book->callees, spot.address,
					 callee));
	if (callee->address)
		callee->address += address - spot.address;
	return NULL;
}

struct error *sites_may_call_generated(struct sites *sites, const struct abi *abi,
				       const struct space *space, uint64_t address, bool *may_call)
{
	struct spot spot;

	*may_call = true;
	TRY(locate(sites, abi, space, (struct site_key){ address, .is_return = true }, &spot));
	return spot.book ? rulebook_may_leave_code(&spot, may_call) : NULL;
}

void sites_expire_range(struct sites *sites, uint64_t start, uint64_t end)
{
	site_table_drop_anonymous(&sites->table, start, end);
	map_for_each(slot, &sites->anonymous)
		rulebook_forget_code(slot->pointer);
}

void sites_expire(struct sites *sites)
{
	site_table_drop_anonymous(&sites->table, 0, UINT64_MAX);
	map_for_each(slot, &sites->anonymous) {
		rulebook_deinit(slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&sites->anonymous);
}

void sites_deinit(struct sites *sites)
{
	sites_expire(sites);
	site_table_deinit(&sites->table);
}
