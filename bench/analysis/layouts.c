#include "bench/analysis/layouts.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/paths.h"
#include "unwind/cfi.h"

struct layout_walk {
	struct paths paths;
	struct layouts *layouts;
};

static bool find_distance(struct value from, struct value to, int32_t *distance)
{
	*distance = (int32_t)value_distance(to, from);
	return value_is_related(from, to);
}

static struct layout layout_of(const struct state *state, const struct abi *abi)
{
	const struct value cfa = value_of_entry_cfa(abi), link = value_of(abi->link_register);
	struct layout layout = { .return_slot = -abi->pushed_by_call };

	layout.has_sp = find_distance(state->registers[abi->stack_pointer], cfa, &layout.sp);
	layout.has_fp = find_distance(state->registers[abi->frame_pointer], cfa, &layout.fp);
	if (abi->pushed_by_call)
		return layout;
	layout.is_link_intact = value_equals(state->registers[abi->link_register], link);
	for (uint32_t i = 0; !layout.return_slot && i < state->slot_count; i++) {
		const struct slot *slot = &state->slots[i];

		if (value_equals(slot->content, link) && value_is_related(slot->address, cfa))
			layout.return_slot = (int32_t)value_distance(slot->address, cfa);
	}
	return layout;
}

static bool admit(struct paths *paths)
{
	struct layouts *layouts = container_of(paths, struct layout_walk, paths)->layouts;
	const uint64_t offset = paths->path.address - layouts->function.start;
	const uint64_t end = offset + paths->instruction.size;

	if (offset >= layouts->by_offset.count || end > layouts->by_offset.count)
		return false;
	paths->path.doubt = DOUBT_NONE;
	for (uint64_t i = offset; i < end; i++)
		layouts->by_offset.items[i] = layout_of(&paths->path.state, paths->reader->abi);
	return true;
}

/* Where compilers move cold blocks away, each has a range of its own but starts with its function's
 * frame. */
static struct error *starts_at_entry(const struct location *start, bool *is_entry)
{
	struct rule rule;

	TRY(cfi_find(start, &rule, is_entry));
	*is_entry = *is_entry && (!start->abi->instruction_set->find_long_jump ||
				  rule_is_frameless(&rule, start->abi));
	return NULL;
}

static struct error *walk_function(struct layouts *layouts, struct location start)
{
	struct code_reader reader;
	struct layout_walk walk = { { &reader, callees_may_return, admit }, layouts };
	bool is_entry;

	start.address = layouts->function.start;
	start.is_return = false;
	TRY(starts_at_entry(&start, &is_entry));
	if (!is_entry)
		return NULL;
	TRY_ALLOC(vector_extend(&layouts->by_offset, layouts->function.end - start.address));
	code_reader_init(&reader, &start);
	reader.budget = UINT32_MAX;
	paths_start(&walk.paths, start.address, UINT32_MAX);
	walk.paths.most_doubt = DOUBT_GUESS - 1;
	while (paths_next(&walk.paths) < PATHS_EXHAUSTED)
		continue;
	if (walk.paths.disagrees_on_sp) {
		vector_for_each(layout, &layouts->by_offset)
			layout->has_sp = false;
	}
	paths_deinit(&walk.paths);
	return code_reader_error(&reader);
}

struct error *layouts_find(struct layouts *layouts, const struct location *at,
			   struct layout *layout)
{
	const uint64_t address = at->address - at->is_return;

	if (address < layouts->function.start || address >= layouts->function.end) {
		layouts->by_offset.count = 0;
		TRY(ranges_find(at->code.image, address, &layouts->function));
		if (layouts->function.is_function)
			TRY(walk_function(layouts, *at));
	}
	*layout = (struct layout){ 0 };
	if (address - layouts->function.start < layouts->by_offset.count)
		*layout = layouts->by_offset.items[address - layouts->function.start];
	layout->is_link_intact &= !at->is_return;
	return NULL;
}

bool layout_can_judge(const struct layout *layout, const struct rule *rule, const struct abi *abi)
{
	const struct place *place = &rule->return_address;

	/* A frame pointer that is not related to the CFA, though the stack pointer is, is stale. */
	return ((rule_rests_on(rule, abi->stack_pointer) && layout->has_sp) ||
		(rule_rests_on(rule, abi->frame_pointer) && (layout->has_fp || layout->has_sp))) &&
	       (layout->return_slot || layout->is_link_intact) &&
	       (place->base == PLACE_CFA || place->base == abi->link_register);
}

bool layout_confirms(const struct layout *layout, const struct rule *rule, const struct abi *abi)
{
	const struct place *place = &rule->return_address;

	if (rule->cfa.base == abi->stack_pointer
		    ? rule->cfa.offset != layout->sp
		    : !layout->has_fp || rule->cfa.offset != layout->fp)
		return false;
	return place->base == PLACE_CFA ? place->offset == layout->return_slot
					: layout->is_link_intact;
}
