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
		/* That the stack pointer becomes the CFA goes without saying. */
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

static bool keep_expression(struct cfi *cfi, struct place *place)
{
	if (!place->ops)
		return true;
	place->ops = expression_pool_add(&cfi->expressions, place->ops, place->op_count);
	return place->ops;
}

/*
 * The range of addresses that libdw gives with a frame can be stale, so no rule is shared by it.
 * Its expressions last only as long as the frame or the table, so the rule gets copies.
 */
static struct error *compile(struct cfi *cfi, const struct cfi_table *table, const struct abi *abi,
			     uint64_t address, struct rule *rule, bool *found)
{
	OWNED(free) Dwarf_Frame *frame = cfi_table_find(table, address);

	*found = frame && compile_frame(frame, abi, rule);
	if (!*found)
		return NULL;
	TRY_ALLOC(keep_expression(cfi, &rule->cfa) && keep_expression(cfi, &rule->return_address));
	for (unsigned i = 0; i < rule->saved_count; i++)
		TRY_ALLOC(keep_expression(cfi, &rule->saved[i].place));
	return NULL;
}

static struct error *open_debug_frame(struct cfi_table *frame, struct image *image,
				      enum cfi_holder kind)
{
	struct image *holder = image;

	if (kind == CFI_IN_DEBUG_FILE)
		TRY(search_debug_file(image, &holder));
	else if (kind == CFI_IN_DEBUGDATA)
		TRY(debugdata_open(image, &holder));
	return holder ? cfi_table_open_debug_frame(frame, holder) : NULL;
}

struct error *cfi_compile(struct cfi *cfi, struct image *image, const struct abi *abi,
			  uint64_t address, struct rule *rule, bool *found)
{
	if (!cfi->has_tried_eh_frame) {
		cfi->has_tried_eh_frame = true;
		TRY(cfi_table_open_eh_frame(&cfi->eh_frame, image));
	}
	TRY(compile(cfi, &cfi->eh_frame, abi, address, rule, found));
	for (unsigned i = 0; !*found && i < CFI_HOLDER_COUNT; i++) {
		if (i == cfi->holders_tried)
			TRY(open_debug_frame(&cfi->debug_frames[i], image, cfi->holders_tried++));
		TRY(compile(cfi, &cfi->debug_frames[i], abi, address, rule, found));
	}
	return NULL;
}

struct error *cfi_compile_generated(struct cfi *cfi, struct code_source *source,
				    const struct abi *abi, uint64_t address, struct rule *rule,
				    bool *found)
{
	CLEANUP(cfi_table_deinit) struct cfi_table frame = { 0 };
	struct eh_frame eh_frame;

	*found = false;
	if (!source || !source->find_eh_frame || !source->find_eh_frame(source, address, &eh_frame))
		return NULL;
	TRY(cfi_table_open_generated(&frame, &eh_frame, abi->arch));
	return compile(cfi, &frame, abi, address, rule, found);
}

bool cfi_leads_to_frame(const struct cfi *cfi, const struct abi *abi, uint64_t address)
{
	const struct cfi_table *table = &cfi->eh_frame;
	OWNED(free) Dwarf_Frame *frame = cfi_table_find(table, address);
	OWNED(free) Dwarf_Frame *next_frame = NULL;
	struct rule next;
	Dwarf_Addr end;

	if (frame && dwarf_frame_info(frame, NULL, &end, NULL) >= 0 && end > address)
		next_frame = cfi_table_find(table, end);
	return next_frame && compile_frame(next_frame, abi, &next) && !next.is_root &&
	       !next.is_signal && !rule_is_frameless(&next, abi);
}

void cfi_deinit(struct cfi *cfi)
{
	expression_pool_deinit(&cfi->expressions);
	cfi_table_deinit(&cfi->eh_frame);
	for (unsigned i = 0; i < CFI_HOLDER_COUNT; i++)
		cfi_table_deinit(&cfi->debug_frames[i]);
}
