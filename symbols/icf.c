#include "symbols/icf.h"

#include "core/arena.h"
#include "core/map.h"
#include "core/text.h"
#include "modules/search.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/copies.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/die.h"

struct icf {
	bool may_have_any;     /* that a linker folded */
	bool may_have_merged;  /* those that gcc did */
	bool may_lack_symbols; /* of the functions that were folded away */
	bool may_lack_names;   /* because their DIEs have lost their addresses too */
	struct map by_start;   /* a fold without names stands for none */
	struct arena arena;
};

/* What is known so far of the functions at one address. */
struct candidates {
	name_list names;
	struct map identities; /* their hashes */
	struct buffer text;
};

static void candidates_deinit(struct candidates *candidates)
{
	vector_deinit(&candidates->names);
	map_deinit(&candidates->identities);
	buffer_deinit(&candidates->text);
}

/* GNU ld folds nothing, so of what it linked no tables of lines need be read. */
static struct error *note_linker(struct icf *icf, const struct image *image)
{
	CLEANUP(section_deinit) struct section comment = { 0 };

	if (section_find(image, ".note.gnu.gold-version"))
		icf->may_have_any = icf->may_lack_symbols = true;
	TRY(section_read(image, ".comment", &comment));
	for (struct cursor lines = section_cursor(&comment); cursor_left(&lines);) {
		const char *line = cursor_string(&lines);

		/* Rust has many aliases, and large units that say nothing of them. */
		icf->may_have_merged &= !text_starts_with(line, "rustc ");
		/* Newer mold, such as 2.37, keeps only one symbol for folded code. */
		if (text_starts_with(line, "mold "))
			icf->may_have_any = icf->may_lack_symbols = icf->may_lack_names = true;
		icf->may_have_any |= text_starts_with(line, "Linker: ") && strstr(line, "LLD");
	}
	return NULL;
}

static struct error *load(void *part, struct image *image)
{
	struct icf *icf = part;
	struct image *debug_file;
	bool has_full_table;

	if (image->search && image->search->names_as_perf)
		return NULL;
	icf->may_have_merged = true;
	TRY(note_linker(icf, image));
	TRY(search_debug_file(image, &debug_file));
	if (debug_file)
		TRY(note_linker(icf, debug_file));
	TRY(symtab_has_full_table(image, &has_full_table));
	icf->may_lack_names |= !has_full_table;
	icf->may_lack_symbols |= !has_full_table;
	return NULL;
}

/* A constructor's two symbols are one function, and so are "scan" and "scan.localalias". */
static struct error *add_name(struct candidates *candidates, const char *name)
{
	struct buffer *text = &candidates->text;
	uint64_t identity;

	text->size = 0;
	if (demangle_with_parameters(text, name)) {
		const char *plain = buffer_string(text), *suffix = strstr(plain, " [clone ");

		identity = hash_bytes(plain, suffix ? (size_t)(suffix - plain) : text->size);
	} else {
		identity = hash_bytes(name, strcspn(name, "."));
	}
	if (!map_get_number(&candidates->identities, identity))
		TRY_ALLOC(map_set_number(&candidates->identities, identity, true) &&
			  vector_push(&candidates->names, name));
	return NULL;
}

/* How C libraries make aliases: weak, or with underscores before or "64" after the public name. */
static bool looks_like_alias(const struct symtab_name *other, const struct symtab_name *best)
{
	if (text_starts_with(other->name, "_Z") || text_starts_with(other->name, "_R"))
		return false;
	return other->binding == STB_WEAK || best->binding == STB_WEAK || other->is_old_version ||
	       other->name[0] == '_' ||
	       (text_starts_with(other->name, best->name) &&
		strcmp(other->name + strlen(best->name), "64") == 0);
}

static struct error *add_symbols(struct candidates *candidates, const symtab_names *symbols,
				 bool skips_likely_aliases)
{
	candidates->names.count = 0;
	map_clear(&candidates->identities);
	vector_for_each(symbol, symbols) {
		if (symbol == symbols->items || !skips_likely_aliases ||
		    !looks_like_alias(symbol, symbols->items))
			TRY(add_name(candidates, symbol->name));
	}
	return NULL;
}

static bool has_symbol(const symtab_names *symbols, const char *described)
{
	vector_for_each(symbol, symbols) {
		if (die_name_fit(described, symbol->name))
			return true;
	}
	return false;
}

/*
 * The plain names "sort<A>" and "sort<B>" both fit the symbol of either. So does "run" of two
 * classes, but an equal name may be the same function in another unit, unless @are_distinct.
 */
static bool fits_several(const char *symbol, const name_list *described, bool are_distinct)
{
	const char *first = NULL;
	bool has_other = false;

	vector_for_each(name, described) {
		enum name_fit fit = die_name_fit(*name, symbol);

		if (fit == FIT_EXACT)
			return false;
		if (fit == FIT_NONE)
			continue;
		has_other |= first && (are_distinct || strcmp(first, *name) != 0);
		first = first ?: *name;
	}
	return has_other;
}

/*
 * gold drops the symbol of a static function that it folds away. A symbol that could be that of
 * several functions gives way to their names in DWARF.
 */
static struct error *add_described(struct candidates *candidates, struct image *image,
				   uint64_t address, bool are_distinct, symtab_names *symbols)
{
	CLEANUP(vector_deinit) name_list described = { 0 };
	size_t kept = 0;

	TRY(copies_list_names(image, address, &described));
	vector_for_each(symbol, symbols) {
		if (!fits_several(symbol->name, &described, are_distinct))
			symbols->items[kept++] = *symbol;
	}
	symbols->count = kept;
	TRY(add_symbols(candidates, symbols, false));
	vector_for_each(name, &described) {
		if (!has_symbol(symbols, *name))
			TRY(add_name(candidates, *name));
	}
	return NULL;
}

/* Compilers make an inline function weak, so that the linker keeps one of its duplicates. */
static bool is_inline(const symtab_names *symbols)
{
	return symbols->count && symbols->items[0].binding == STB_WEAK;
}

/* gcc merges static functions and C++ methods. The aliases of the C library cost no DWARF. */
static bool may_be_merged(const struct symtab_name *symbol)
{
	return text_starts_with(symbol->name, "_Z") ||
	       (symbol->binding == STB_LOCAL && symbol->name[0] != '_');
}

/* For code that no linker has folded: leaves the symbols that are no mere aliases. */
static struct error *gather_merged(struct image *image, uint64_t address, symtab_names *symbols,
				   struct candidates *candidates, size_t *count)
{
	CLEANUP(vector_deinit) name_list described = { 0 };
	struct unit *unit = NULL;
	size_t kept = 0;

	vector_for_each(symbol, symbols) {
		if (!unit && symbol != symbols->items && may_be_merged(symbol))
			TRY(debug_info_open_unit_at(image, address, &unit));
	}
	if (!unit)
		return NULL;
	TRY(unit_list_names(unit, address, &described));
	vector_for_each(symbol, symbols) {
		bool is_described = false;

		vector_for_each(name, &described)
			is_described |= die_name_fit(*name, symbol->name) != FIT_NONE;
		if (is_described || unit_has_merged(unit, symbol->name))
			symbols->items[kept++] = *symbol;
	}
	symbols->count = kept;
	TRY(add_symbols(candidates, symbols, false));
	*count = candidates->names.count;
	return NULL;
}

/* Gives in @count how many functions there are, which can be more than have names. */
static struct error *gather(const struct icf *icf, struct image *image, uint64_t address,
			    struct candidates *candidates, size_t *count)
{
	CLEANUP(vector_deinit) symtab_names symbols = { 0 };
	struct copy_counts copies = { .all = 1 };

	*count = 1;
	TRY(symtab_list_names(image, address, &symbols));
	if (symbols.count < 2 && !icf->may_have_any)
		return NULL;
	TRY(add_symbols(candidates, &symbols, false));
	if (candidates->names.count < 2 && !(icf->may_have_any && icf->may_lack_symbols))
		return NULL;
	if (icf->may_have_any)
		TRY(copies_count(image, address, &copies));
	if (copies.all == 1)
		return icf->may_have_merged && candidates->names.count > 1
			       ? gather_merged(image, address, &symbols, candidates, count)
			       : NULL;
	if (!copies.all)
		TRY(add_symbols(candidates, &symbols, true));
	else if (icf->may_lack_symbols && (copies.distinct > 1 || !is_inline(&symbols)))
		TRY(add_described(candidates, image, address, copies.distinct > 1, &symbols));
	*count = candidates->names.count;
	if (icf->may_lack_names || !symbols.count)
		*count = MAX(*count, copies.distinct);
	return NULL;
}

/* A name from DWARF is copied, since the image may free its debug information. */
static struct error *describe(struct icf *icf, struct candidates *candidates, size_t count,
			      struct fold *fold)
{
	size_t shown = MIN(candidates->names.count, FOLD_MAX_NAMES_IN_LABEL);
	name_list *names = &candidates->names;
	struct buffer *text = &candidates->text;

	vector_for_each(name, names) {
		*name = arena_string(&icf->arena, *name, strlen(*name));
		TRY_ALLOC(*name);
	}
	text->size = 0;
	for (size_t i = 0; i < shown; i++)
		buffer_printf(text, "%s%s", i ? FOLD_SEPARATOR : "", names->items[i]);
	if (count > shown)
		buffer_printf(text, FOLD_SEPARATOR "%zu more", count - shown);
	fold->label = arena_string(&icf->arena, buffer_string(text), text->size);
	fold->names = arena_copy(&icf->arena, names->items, names->count * sizeof(*names->items));
	TRY_ALLOC(fold->label && fold->names && !text->failed);
	fold->count = names->count;
	return NULL;
}

static struct error *examine(struct icf *icf, struct image *image, uint64_t start)
{
	static const struct fold none;
	CLEANUP(candidates_deinit) struct candidates candidates = { 0 };
	const struct fold *kept = &none;
	struct fold fold;
	size_t count;

	TRY(gather(icf, image, start, &candidates, &count));
	if (count > 1 && candidates.names.count) {
		TRY(describe(icf, &candidates, count, &fold));
		kept = arena_copy(&icf->arena, &fold, sizeof(fold));
	}
	TRY_ALLOC(kept && map_set(&icf->by_start, start, kept));
	return NULL;
}

static void icf_deinit(void *part)
{
	struct icf *icf = part;

	map_deinit(&icf->by_start);
	arena_deinit(&icf->arena);
}

static const struct image_part_type part_type = { IMAGE_ICF, sizeof(struct icf), load, icf_deinit };

struct error *icf_find(struct image *image, const struct symtab_function *function,
		       const struct fold **fold)
{
	const struct fold *known;
	struct icf *icf;

	*fold = NULL;
	TRY(image_load_part(image, &part_type, &icf));
	if (!(icf->may_have_any || icf->may_have_merged) || !function->name || function->is_label ||
	    text_ends_with(function->name, "@plt"))
		return NULL;
	if (!map_get(&icf->by_start, function->start))
		TRY(examine(icf, image, function->start));
	known = map_get(&icf->by_start, function->start);
	*fold = known->count ? known : NULL;
	return NULL;
}

/* Gives the name that fits @callee best, or NULL. Returns false if two fit equally well. */
static bool find_name(const struct fold *fold, const char *callee, const char **found)
{
	enum name_fit best = FIT_NONE;
	bool is_tied = false;

	*found = NULL;
	for (size_t i = 0; i < fold->count; i++) {
		enum name_fit fit = die_name_fit(callee, fold->names[i]);

		is_tied = fit == best ? fit != FIT_NONE : is_tied && fit < best;
		if (fit > best) {
			best = fit;
			*found = fold->names[i];
		}
	}
	return !is_tied;
}

const char *fold_choose(const struct fold *fold, const name_list *callees)
{
	const char *chosen = NULL, *name;

	vector_for_each(callee, callees) {
		if (!*callee || !find_name(fold, *callee, &name) ||
		    (name && chosen && name != chosen))
			return NULL;
		chosen = name ?: chosen;
	}
	return chosen;
}
