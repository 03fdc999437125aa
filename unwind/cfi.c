#include "unwind/cfi.h"

#include <dwarf.h>

#include "modules/debugdata.h"
#include "modules/search.h"

static bool fits_offset(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

/* Recognises the forms in which libdw gives a register or the CFA, plus a constant. */
static bool compile_sum(const Dwarf_Op *ops, size_t count, struct place *place)
{
	if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < ARCH_REGISTER_COUNT &&
	    fits_offset(ops[0].number2))
		*place = place_sum(ops[0].number, (int32_t)ops[0].number2);
	else if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		*place = place_sum(PLACE_CFA, 0);
	else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		 ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number))
		*place = place_sum(PLACE_CFA, (int32_t)ops[1].number);
	else
		return false;
	return true;
}

static struct place compile_place(const Dwarf_Op *ops, size_t count, bool is_value)
{
	struct place place = { .kind = PLACE_UNKNOWN };

	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < ARCH_REGISTER_COUNT)
		return place_sum(ops[0].number, 0);
	if (count && ops[count - 1].atom == DW_OP_stack_value) {
		is_value = true;
		count--;
	}
	if (compile_sum(ops, count, &place))
		place.kind = is_value ? PLACE_SUM : PLACE_AT;
	else if (count && count <= UINT16_MAX)
		place = (struct place){ .kind = is_value ? PLACE_EXPRESSION : PLACE_AT_EXPRESSION,
					.op_count = count,
					.ops = ops };
	return place;
}

enum register_state {
	REGISTER_UNDEFINED,
	REGISTER_SAME,
	REGISTER_MOVED
};

static enum register_state find_register(Dwarf_Frame *frame, int number, struct place *place)
{
	Dwarf_Op scratch[3], *ops;
	size_t count;

	*place = (struct place){ .kind = PLACE_UNKNOWN };
	if (dwarf_frame_register(frame, number, scratch, &ops, &count))
		return REGISTER_MOVED;
	if (!count)
		return ops ? REGISTER_UNDEFINED : REGISTER_SAME;
	*place = compile_place(ops, count, false);
	/* Only an offset too large for a sum leaves an expression in @scratch, which ends here. */
	if (place->ops == scratch)
		*place = (struct place){ .kind = PLACE_UNKNOWN };
	return REGISTER_MOVED;
}

/*
 * An undefined callee-saved register is taken as unchanged: libdw 0.188 calls rbx undefined
 * wherever the CFI does not mention it.
 */
static void compile_registers(Dwarf_Frame *frame, const struct abi *abi, struct rule *rule)
{
	/* Once a call has returned, its link register tells nothing. */
	bool skips_link = !abi->pushed_by_call && !rule->is_signal;

	for (int number = 0; number < abi->register_count; number++) {
		struct place place;

		if (number == abi->program_counter ||
		    (skips_link && number == abi->link_register) ||
		    find_register(frame, number, &place) != REGISTER_MOVED)
			continue;
		/* rule_apply() sets the stack pointer to the CFA anyway. */
		if (place.kind == PLACE_SUM && place.base == PLACE_CFA && !place.offset &&
		    number == abi->stack_pointer)
			continue;
		rule_save(rule, number, place);
	}
}

static bool compile_frame(Dwarf_Frame *frame, const struct abi *abi, struct rule *rule)
{
	enum register_state state;
	size_t count;
	Dwarf_Op *ops;
	int column;

	rule_init(rule, FOUND_BY_CFI);
	column = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
	if (column < 0 || column >= abi->register_count)
		return false;
	state = find_register(frame, column, &rule->return_address);
	rule->is_root = state == REGISTER_UNDEFINED;
	if (rule->is_root)
		return true;
	if (state == REGISTER_SAME)
		rule->return_address = place_sum(column, 0);
	if (dwarf_frame_cfa(frame, &ops, &count))
		return false;
	rule->cfa = compile_place(ops, count, true);
	compile_registers(frame, abi, rule);
	rule_finish(rule, abi);
	return true;
}

/* An op has padding, which must be zeros for equal expressions to be equal as bytes. */
static bool keep_expression(struct rule_cache *cache, struct place *place)
{
	OWNED(free) Dwarf_Op *ops = place->ops ? calloc(place->op_count, sizeof(*ops)) : NULL;

	if (!ops)
		return !place->ops;
	for (size_t i = 0; i < place->op_count; i++) {
		ops[i].atom = place->ops[i].atom;
		ops[i].number = place->ops[i].number;
		ops[i].number2 = place->ops[i].number2;
		ops[i].offset = place->ops[i].offset;
	}
	place->ops = rule_cache_intern(cache, ops, place->op_count * sizeof(*ops));
	return place->ops;
}

/*
 * The range of addresses that libdw gives with a row can be stale, so a rule is made for just one
 * address. The row's expressions do not outlast it, so the rule gets copies.
 */
static struct error *compile(const struct location *at, struct cfi_table *table, struct rule *rule,
			     bool *found)
{
	OWNED(free) Dwarf_Frame *frame = cfi_table_find(table, location_instruction(at));

	*found = frame && compile_frame(frame, at->abi, rule);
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

bool cfi_leads_to_frame(const struct location *at)
{
	struct cfi_table *table = at->cache->eh_frame;
	uint64_t address = location_instruction(at);
	OWNED(free) Dwarf_Frame *frame = table ? cfi_table_find(table, address) : NULL;
	OWNED(free) Dwarf_Frame *next_frame = NULL;
	struct rule next;
	Dwarf_Addr end;

	if (frame && dwarf_frame_info(frame, NULL, &end, NULL) >= 0 && end > address)
		next_frame = cfi_table_find(table, end);
	return next_frame && compile_frame(next_frame, at->abi, &next) && !next.is_root &&
	       !next.is_signal && !rule_is_frameless(&next, at->abi);
}
