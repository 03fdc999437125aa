#include "unwind/analysis/lookahead.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/epilogue.h"

#define MAX_STEPS 96

static bool is_unchanged(const struct state *state, unsigned number)
{
	return value_equals(state->registers[number], value_of(number));
}

static void note_call(const struct paths *paths, struct lookahead *ahead)
{
	const struct abi *abi = paths->reader->abi;
	struct value sp = path_sp(&paths->path, abi);

	if (!value_is_related(sp, value_of(abi->stack_pointer)) || !offset_fits(sp.offset))
		return;
	ahead->kind = LOOKAHEAD_CALL;
	ahead->address = paths->path.address;
	ahead->sp_change = (int32_t)sp.offset;
	ahead->keeps_fp = is_unchanged(&paths->path.state, abi->frame_pointer);
}

struct error *lookahead_find_frame(const struct location *at, struct lookahead *ahead)
{
	struct code_reader reader;
	CLEANUP(paths_deinit) struct paths paths = { &reader, callees_may_return };
	enum paths_event event;

	code_reader_init(&reader, at);
	ahead->kind = LOOKAHEAD_ESCAPE;
	if (reader.budget &&
	    at->abi->instruction_set->recognise(&reader, at->address, false, &ahead->rule) &&
	    ahead->rule.is_dead_end)
		return NULL;
	ahead->kind = LOOKAHEAD_NOTHING;
	paths_start(&paths, at->address, MAX_STEPS);
	paths.most_doubt = DOUBT_NONE;
	do
		event = paths_next(&paths);
	while (event == PATHS_AT_TRAP);
	if (event == PATHS_AT_CALL && !paths.loops_with_sp)
		note_call(&paths, ahead);
	else if (event == PATHS_AT_EXIT && epilogue_make_rule(&paths, &ahead->rule) &&
		 ahead->rule.certainty == CERTAINTY_PROVEN)
		ahead->kind = LOOKAHEAD_EXIT;
	if (ahead->kind == LOOKAHEAD_NOTHING && paths.sp_lost_at) {
		ahead->kind = LOOKAHEAD_LOSES_SP;
		ahead->address = paths.sp_lost_at;
		ahead->next = paths.sp_lost_before;
	}
	return code_reader_error(&reader);
}

struct error *lookahead_find_tail_call(const struct location *at, uint64_t *target)
{
	const struct abi *abi = at->abi;
	struct instruction instruction = { .flow = FLOW_NEXT };
	uint64_t address = at->address;
	struct code_reader reader;
	struct state state;

	code_reader_init(&reader, at);
	state_init(&state);
	*target = 0;
	for (int i = 0; i < MAX_STEPS && instruction.flow == FLOW_NEXT; i++) {
		if (!code_reader_decode(&reader, address, &instruction))
			return NULL;
		state_run(&state, abi, &instruction);
		address += instruction.size;
	}
	if (instruction.flow == FLOW_JUMP && is_unchanged(&state, abi->stack_pointer) &&
	    (abi->pushed_by_call || is_unchanged(&state, abi->link_register)))
		*target = instruction.target;
	return NULL;
}

/* The overwriting is done in a call. Only one more comes before the jump, for debuggers to see. */
enum landing lookahead_landing(struct paths *paths, uint64_t address)
{
	paths_start(paths, address, MAX_STEPS);
	paths->most_doubt = DOUBT_CALL;
	while (!paths->enters_handler && paths_next(paths) < PATHS_EXHAUSTED)
		continue;
	if (!paths->enters_handler)
		return LANDING_NONE;
	return paths->doubt_at_handler == DOUBT_NONE ? LANDING_JUMPS : LANDING_OVERWRITES;
}

struct error *lookahead_find_landing(const struct location *at, enum landing *landing)
{
	struct code_reader reader;
	CLEANUP(paths_deinit) struct paths paths = { &reader, callees_may_return };

	code_reader_init(&reader, at);
	*landing = lookahead_landing(&paths, at->address);
	return code_reader_error(&reader);
}
