#include "sampler/probes/calls.h"

#include "core/text.h"
#include "modules/symtab.h"
#include "sampler/probes/callers.h"
#include "sampler/probes/symbols.h"
#include "sampler/probes/transfers.h"

/* Each probe takes time to set and to remove. Past these, a return is counted as not seen. */
#define MAX_PARTS 48
#define MAX_CALLERS 64

/* A function, or a part of one, that a call may end in. */
struct part {
	struct image *image;
	uint64_t address;
	struct code_range range; /* once it has been decoded */
};

struct walk {
	struct call_finder *finder;
	bool is_timed;
	VECTOR(struct part) parts; /* the function itself comes first */
	bool has_unknown_exit;
};

static void walk_deinit(struct walk *walk)
{
	vector_deinit(&walk->parts);
}

void call_finder_deinit(struct call_finder *finder)
{
	image_list_deinit(&finder->files);
}

static struct error *list_files(struct call_finder *finder)
{
	if (finder->has_listed_files)
		return NULL;
	finder->has_listed_files = true;
	return probe_files_list(finder->targets, &finder->files);
}

static struct error *add_part(struct walk *walk, struct image *image, uint64_t address)
{
	vector_for_each(part, &walk->parts) {
		if (part->image == image &&
		    (part->address == address ||
		     (address >= part->range.start && address < part->range.end)))
			return NULL;
	}
	if (walk->parts.count == MAX_PARTS)
		walk->has_unknown_exit = true;
	else
		TRY_ALLOC(vector_push(&walk->parts, (struct part){ image, address }));
	return NULL;
}

/* Any file that exports the name may be the one that the loader picks. */
static struct error *add_import(struct walk *walk, struct image *importer, const char *name)
{
	bool is_found = false;

	TRY(list_files(walk->finder));
	vector_for_each(file, &walk->finder->files) {
		CLEANUP(vector_deinit) address_list entries = { 0 };

		if ((*file)->arch == importer->arch)
			TRY(probe_symbols_find_exported(*file, name, &entries));
		vector_for_each(entry, &entries)
			TRY(add_part(walk, *file, *entry));
		is_found |= entries.count > 0;
	}
	walk->has_unknown_exit |= !is_found;
	return NULL;
}

/* calloc() may end in memset(). That is too hot to probe, but its result is known beforehand. */
static struct error *returns_first_parameter(struct image *image, const struct transfer *jump,
					     const char *import, bool *result)
{
	const struct symtab_function *function = NULL;
	const char *name;

	if (!import && jump->target)
		TRY(symtab_find(image, jump->target, &function));
	name = function && function->name ? function->name : import ?: "";
	*result = !jump->is_conditional &&
		  (text_starts_with(name, "memset") || text_starts_with(name, "memcpy"));
	return NULL;
}

static struct error *follow_jump(struct walk *walk, const struct part *part,
				 const struct transfer *jump)
{
	const struct part *first = &walk->parts.items[0];
	const char *import = NULL;
	bool has_result = false;

	if (part->image == first->image && jump->target == first->address && walk->is_timed)
		return call_sites_add(walk->finder->probe, part->image, jump->address, CALL_REPEATS,
				      NULL);
	if (jump->target >= part->range.start && jump->target < part->range.end)
		return NULL;
	TRY(callers_find_import(part->image, jump->target, jump->slot, &import));
	if (!walk->is_timed)
		TRY(returns_first_parameter(part->image, jump, import, &has_result));
	if (has_result)
		return call_sites_add(walk->finder->probe, part->image, jump->address, CALL_RETURNS,
				      &(struct call_signature){ .result = 1 });
	if (import)
		return add_import(walk, part->image, import);
	walk->has_unknown_exit |= !jump->target;
	return jump->target ? add_part(walk, part->image, jump->target) : NULL;
}

static struct error *visit_part(struct walk *walk, size_t index)
{
	CLEANUP(vector_deinit) transfer_list transfers = { 0 };
	struct part part = walk->parts.items[index];
	OWNED(error_free)
	struct error *error = transfers_list(part.image, part.address, &part.range, &transfers);

	if (error) {
		walk->has_unknown_exit = true;
		return error->code == ENOEXEC ? NULL : TAKE(error);
	}
	walk->parts.items[index] = part;
	vector_for_each(transfer, &transfers) {
		if (transfer->kind == TRANSFER_RETURN)
			TRY(call_sites_add(walk->finder->probe, part.image, transfer->address,
					   CALL_RETURNS, NULL));
		else if (transfer->kind == TRANSFER_JUMP)
			TRY(follow_jump(walk, &part, transfer));
	}
	return NULL;
}

static struct error *add_returns(struct walk *walk, struct image *image, uint64_t entry)
{
	TRY(add_part(walk, image, entry));
	/* By index, since more parts are found meanwhile. */
	for (size_t i = 0; i < walk->parts.count; i++)
		TRY(visit_part(walk, i));
	return NULL;
}

static struct error *add_callers(struct call_finder *finder, struct image *image, uint64_t entry)
{
	size_t count = 0;

	TRY(list_files(finder));
	vector_for_each(file, &finder->files) {
		CLEANUP(vector_deinit) address_list returns = { 0 };

		if ((*file)->arch == image->arch)
			TRY(callers_list(*file, image, entry, &returns));
		for (size_t i = 0; i < returns.count && count < MAX_CALLERS; i++, count++)
			TRY(call_sites_add(finder->probe, *file, returns.items[i], CALL_RESUMES,
					   NULL));
	}
	return NULL;
}

struct error *call_finder_add_timed(struct call_finder *finder, struct image *image, uint64_t entry)
{
	CLEANUP(walk_deinit) struct walk walk = { finder, .is_timed = true };

	TRY(call_sites_add(finder->probe, image, entry, CALL_BEGINS, NULL));
	TRY(add_returns(&walk, image, entry));
	return walk.has_unknown_exit ? add_callers(finder, image, entry) : NULL;
}

/* An allocator has too many callers, and jumps through a pointer only to a debugger's hook. */
struct error *call_finder_add_allocating(struct call_finder *finder, struct image *image,
					 uint64_t entry, const struct call_signature *signature)
{
	CLEANUP(walk_deinit) struct walk walk = { finder };

	TRY(call_sites_add(finder->probe, image, entry, CALL_BEGINS, signature));
	return add_returns(&walk, image, entry);
}
