#include "unwind/cfi.h"

#include "modules/debugdata.h"
#include "modules/search.h"
#include "unwind/cfi_row.h"

/* An undefined callee-saved register is taken as unchanged, like one that is not mentioned. */
static void compile_registers(const struct cfi_row *row, const struct abi *abi, struct rule *rule)
{
	/* Once a call has returned, its link register tells nothing. */
	bool skips_link = !abi->pushed_by_call && !rule->is_signal;

	for (int number = 0; number < abi->register_count; number++) {
		const struct place *place = &row->places[number];

		if (row->states[number] != COLUMN_MOVED || number == abi->program_counter ||
		    (skips_link && number == abi->link_register))
			continue;
		/* rule_apply() sets the stack pointer to the CFA anyway. */
		if (place->kind == PLACE_SUM && place->base == PLACE_CFA && !place->offset &&
		    number == abi->stack_pointer)
			continue;
		rule_save(rule, number, *place);
	}
}

static bool compile_row(const struct cfi_row *row, const Dwarf_CIE *cie, const struct abi *abi,
			struct rule *rule)
{
	uint64_t column = cie->return_address_register;

	if (column >= abi->register_count)
		return false;
	rule_init(rule, FOUND_BY_CFI);
	rule->is_signal = strchr(cie->augmentation, 'S');
	rule->is_root = row->states[column] == COLUMN_UNDEFINED;
	if (rule->is_root)
		return true;
	/* Only the link register has the return address without a word from the CFI. */
	if (row->states[column] == COLUMN_UNMENTIONED &&
	    (abi->pushed_by_call || column != abi->link_register))
		return false;
	rule->return_address =
		row->states[column] == COLUMN_MOVED ? row->places[column] : place_sum(column, 0);
	rule->cfa = row->cfa;
	compile_registers(row, abi, rule);
	rule_finish(rule, abi);
	return rule->cfa.kind != PLACE_UNKNOWN;
}

/* A table of generated code ends with the look-up, and equal rules must be equal as bytes. */
static bool keep_expression(struct rule_cache *cache, struct place *place)
{
	if (!place->expression)
		return true;
	place->expression = rule_cache_intern(cache, place->expression, place->expression_size);
	return place->expression;
}

static struct error *compile(const struct location *at, struct cfi_table *table, struct rule *rule,
			     bool *found)
{
	struct cfi_row row;

	TRY(cfi_row_find(table, location_instruction(at), &row, found));
	*found = *found && compile_row(&row, &table->entries.cie, at->abi, rule);
	if (!*found)
		return NULL;
	TRY_ALLOC(keep_expression(at->cache, &rule->cfa) &&
		  keep_expression(at->cache, &rule->return_address));
	for (unsigned i = 0; i < rule->saved_count; i++)
		TRY_ALLOC(keep_expression(at->cache, &rule->saved[i].place));
	return NULL;
}

static struct error *find_in_generated(const struct location *at, struct rule *rule, bool *found)
{
	CLEANUP(cfi_table_deinit) struct cfi_table table = { 0 };
	struct code_source *source = at->code.source;
	struct eh_frame eh_frame;

	if (source && source->find_eh_frame &&
	    source->find_eh_frame(source, location_instruction(at), &eh_frame))
		TRY(cfi_table_open_generated(&table, &eh_frame, at->abi->arch));
	return compile(at, &table, rule, found);
}

struct error *cfi_find_in_eh_frame(const struct location *at, struct rule *rule, bool *found)
{
	struct cfi_table *table;

	if (!at->code.image)
		return find_in_generated(at, rule, found);
	TRY(cfi_table_of(at->code.image, &table));
	at->cache->eh_frame = table;
	return compile(at, table, rule, found);
}

static struct error *open_debug_frame(struct cfi_table *table, struct image *image,
				      enum debug_frame_file kind)
{
	struct image *file = image;

	table->is_sought = true;
	if (kind == DEBUG_FRAME_IN_DEBUG_FILE)
		TRY(search_debug_file(image, &file));
	else if (kind == DEBUG_FRAME_IN_DEBUGDATA)
		TRY(debugdata_open(image, &file));
	return file ? cfi_table_open_debug_frame(table, file) : NULL;
}

struct error *cfi_find_in_debug_frame(const struct location *at, struct rule *rule, bool *found)
{
	for (unsigned i = 0; at->code.image && !*found && i < DEBUG_FRAME_FILE_COUNT; i++) {
		struct cfi_table *table = &at->cache->debug_frames[i];

		if (!table->is_sought)
			TRY(open_debug_frame(table, at->code.image, i));
		TRY(compile(at, table, rule, found));
	}
	return NULL;
}

struct error *cfi_find(const struct location *at, struct rule *rule, bool *found)
{
	TRY(cfi_find_in_eh_frame(at, rule, found));
	return cfi_find_in_debug_frame(at, rule, found);
}

struct error *cfi_leads_to_frame(const struct location *at, bool *leads)
{
	struct cfi_table *table = at->cache->eh_frame;
	struct cfi_row row;
	struct rule next;

	*leads = false;
	if (table)
		TRY(cfi_row_find(table, location_instruction(at), &row, leads));
	if (*leads)
		TRY(cfi_row_find(table, row.end, &row, leads));
	*leads = *leads && compile_row(&row, &table->entries.cie, at->abi, &next) &&
		 !next.is_root && !next.is_signal && !rule_is_frameless(&next, at->abi);
	return NULL;
}
