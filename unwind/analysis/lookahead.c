#include "unwind/analysis/lookahead.h"

#include "unwind/analysis/epilogue.h"

#define MAX_STEPS 96

static void note_call(const struct paths *paths, struct lookahead *ahead)
{
	const struct abi *abi = paths->reader->abi;
	struct value sp = path_sp(&paths->path, abi);

	if (!value_is_related(sp, value_of(abi->stack_pointer)) || !offset_fits(sp.offset))
		return;
	ahead->kind = LOOKAHEAD_CALL;
	ahead->address = paths->path.address;
	ahead->sp_change = (int32_t)sp.offset;
}

void lookahead_find_frame(struct paths *paths, struct code_reader *reader, uint64_t address,
			  struct lookahead *ahead)
{
	enum paths_event event;

	ahead->kind = LOOKAHEAD_ESCAPE;
	if (reader->abi->instruction_set->recognise(reader, address, false, &ahead->rule) &&
	    ahead->rule.is_dead_end)
		return;
	ahead->kind = LOOKAHEAD_NOTHING;
	paths_start(paths, reader, address, MAX_STEPS);
	paths->most_doubt = DOUBT_NONE;
	do
		event = paths_next(paths);
	while (event == PATHS_AT_TRAP);
	if (event == PATHS_AT_CALL && !paths->loops_with_sp)
		note_call(paths, ahead);
	else if (event == PATHS_AT_EXIT && epilogue_make_rule(paths, &ahead->rule) &&
		 ahead->rule.certainty == CERTAINTY_PROVEN)
		ahead->kind = LOOKAHEAD_EXIT;
	if (ahead->kind == LOOKAHEAD_NOTHING && paths->sp_lost_at) {
		ahead->kind = LOOKAHEAD_LOSES_SP;
		ahead->address = paths->sp_lost_at;
		ahead->next = paths->sp_lost_before;
	}
}

static bool is_unchanged(const struct state *state, unsigned number)
{
	return value_equals(state->registers[number], value_of(number));
}

uint64_t lookahead_find_tail_call(struct code_reader *reader, uint64_t address)
{
	const struct abi *abi = reader->abi;
	struct instruction instruction = { .flow = FLOW_NEXT };
	struct state state;

	state_init(&state);
	for (int i = 0; i < MAX_STEPS && instruction.flow == FLOW_NEXT; i++) {
		if (!code_reader_decode(reader, address, &instruction))
			return 0;
		state_run(&state, abi, &instruction);
		address += instruction.size;
	}
	if (instruction.flow != FLOW_JUMP || !is_unchanged(&state, abi->stack_pointer))
		return 0;
	return abi->pushed_by_call || is_unchanged(&state, abi->link_register) ? instruction.target
									       : 0;
}

/* The overwriting is done in a call. Only one more comes before the jump, for debuggers to see. */
enum landing lookahead_find_landing(struct paths *paths, struct code_reader *reader,
				    const struct position *position)
{
	paths_start(paths, reader, position->address, MAX_STEPS);
	paths->most_doubt = DOUBT_CALL;
	while (!paths->enters_handler && paths_next(paths) < PATHS_EXHAUSTED)
		continue;
	if (!paths->enters_handler)
		return LANDING_NONE;
	return paths->doubt_at_handler == DOUBT_NONE ? LANDING_JUMPS : LANDING_OVERWRITES;
}
