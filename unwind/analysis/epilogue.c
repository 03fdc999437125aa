#include "unwind/analysis/epilogue.h"

#include "unwind/analysis/callees.h"

#define MAX_STEPS 8192

struct place epilogue_place_of(struct value value, struct value anchor)
{
	struct value source;

	if (value_is_sum(value))
		return place_sum(value.origin, (int32_t)value.offset);
	if (!value_source(value, &source))
		return (struct place){ .kind = PLACE_UNKNOWN };
	if (value_is_related(source, anchor) && offset_fits(value_distance(source, anchor)))
		return place_at(PLACE_CFA, (int32_t)value_distance(source, anchor));
	if (value_is_sum(source))
		return place_at(source.origin, (int32_t)source.offset);
	return (struct place){ .kind = PLACE_UNKNOWN };
}

/*
 * The stack pointer that the caller had. Mostly that is the one at the exit, but a function may
 * remove its arguments, or add some for a tail call. So where calls push the return address, the
 * CFA is just above that address. If that has been popped already, the CFA is no lower than the
 * present stack pointer.
 *
 * A subroutine that shares its caller's frame, as PCRE2's do, keeps the address anywhere in it.
 */
static struct value cfa_at_exit(const struct path *path, const struct abi *abi)
{
	const struct state *state = &path->state;
	struct value sp = state->registers[abi->stack_pointer], slot;
	struct value target = state->registers[abi->program_counter];

	if (!abi->pushed_by_call ||
	    (path->has_returned && value_equals(sp, value_of(abi->stack_pointer))))
		return sp;
	if (value_source(target, &slot) && !slot.loads &&
	    (!value_is_related(slot, sp) || slot.offset >= sp.offset) &&
	    (slot.origin == abi->stack_pointer || slot.origin == abi->frame_pointer))
		return value_plus(slot, abi->pushed_by_call);
	if (value_is_sum(target) &&
	    (sp.origin >= ORIGIN_FIRST_UNKNOWN ||
	     (value_is_sum(sp) && sp.origin == abi->stack_pointer && sp.offset < 0)))
		return value_of(abi->stack_pointer);
	return sp;
}

/* A place cannot add an offset to what it loads, so a saved stack pointer itself is the CFA. */
bool epilogue_rule_of_path(const struct path *path, const struct abi *abi, struct rule *rule)
{
	const struct state *state = &path->state;
	struct value sp = cfa_at_exit(path, abi);
	struct value anchor = sp.loads ? value_plus(sp, -sp.offset) : sp;

	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->cfa = epilogue_place_of(anchor, value_of(ORIGIN_ZERO));
	rule->return_address = epilogue_place_of(state->registers[abi->program_counter], anchor);
	if (rule->cfa.kind == PLACE_UNKNOWN || rule->return_address.kind == PLACE_UNKNOWN ||
	    !offset_fits(sp.offset) || (anchor.origin == abi->stack_pointer && anchor.offset < 0))
		return false;
	if (!value_equals(sp, anchor))
		rule_save(rule, abi->stack_pointer, place_sum(PLACE_CFA, (int32_t)sp.offset));
	for (unsigned i = 0; i < abi->register_count; i++) {
		struct place place;

		if (!(abi->callee_saved & BIT(i)) || value_equals(state->registers[i], value_of(i)))
			continue;
		place = epilogue_place_of(state->registers[i], anchor);
		if (place.kind == PLACE_UNKNOWN)
			rule->lost_registers |= BIT(i);
		else
			rule_save(rule, i, place);
	}
	rule_finish(rule, abi);
	return true;
}

/*
 * Code may restore the frame pointer from its record, and yet release the frame by adding its size.
 * The rule then uses the frame pointer, since a callee may have removed its own arguments.
 */
static void rest_on_record(struct state *state, const struct abi *abi)
{
	struct value *sp = &state->registers[abi->stack_pointer];
	struct value *target = &state->registers[abi->program_counter];
	struct value slot;

	if (sp->origin != abi->stack_pointer || !value_source(*target, &slot) ||
	    !value_equals(value_plus(slot, abi->pushed_by_call), *sp))
		return;
	*target = (struct value){ abi->frame_pointer, .loads = 1, .at = { abi->word_size } };
	*sp = value_plus(value_of(abi->frame_pointer), 2 * abi->word_size);
}

static bool make_exit_rule(struct paths *paths, struct rule *rule)
{
	const struct abi *abi = paths->reader->abi;
	struct path *path = &paths->path;

	for_each_extension(extension, paths->reader->extensions) {
		if (extension->make_exit_rule && extension->make_exit_rule(path, abi, rule))
			return rule->return_address.kind != PLACE_UNKNOWN;
	}
	if (abi->pushed_by_call && path_has_left_frame(path, abi))
		rest_on_record(&path->state, abi);
	return epilogue_rule_of_path(path, abi, rule);
}

/* A stack pointer that comes from an argument or from memory may be another fibre's. */
static enum certainty certainty_of(const struct path *path, const struct abi *abi)
{
	uint64_t bases =
		abi->callee_saved | BIT(abi->stack_pointer) | abi->instruction_set->scratch_bases;
	struct value sp = cfa_at_exit(path, abi);

	if (path->doubt >= DOUBT_GUESS || sp.loads || !(BIT(sp.origin) & bases))
		return CERTAINTY_GUESSED;
	return path->doubt == DOUBT_NONE ? CERTAINTY_PROVEN : CERTAINTY_LIKELY;
}

/* Whether the exit takes its stack from some structure, as longjmp does. */
static bool is_escape(const struct path *path, const struct abi *abi)
{
	struct value sp = path_sp(path, abi);

	return sp.loads && sp.origin != abi->stack_pointer && sp.origin != abi->frame_pointer;
}

bool epilogue_make_rule(struct paths *paths, struct rule *rule)
{
	const struct abi *abi = paths->reader->abi;

	if (!make_exit_rule(paths, rule))
		return false;
	rule->may_be_tail_call = paths->path.hands_over_return && abi->pushed_by_call;
	rule->certainty = certainty_of(&paths->path, abi);
	return !paths->loops_with_sp || !rule_rests_on(rule, abi->stack_pointer);
}

/* After a call that never returns comes unrelated code. */
static bool start_after_call(struct paths *paths, uint64_t address)
{
	struct instruction call, next;
	struct path *path = &paths->path;

	if (code_reader_call_before(paths->reader, address, &call) &&
	    !callees_may_return(paths->reader, call.target, call.target_slot))
		return false;
	if (code_reader_decode(paths->reader, address, &next) && next.is_padding) {
		path->doubt = DOUBT_PADDING;
		path->may_have_overrun = true;
	}
	path->doubt += DOUBT_CALL;
	path->has_called = true;
	path->sp_at_call = path_sp(path, paths->reader->abi);
	paths_return_from_call(paths);
	return true;
}

/* The paths have just been started. */
static bool find_exit(struct paths *paths, const struct location *at, enum certainty least,
		      struct rule *rule)
{
	struct code_reader *reader = paths->reader;
	enum paths_event event;

	if (least == CERTAINTY_PROVEN)
		paths->most_doubt = DOUBT_NONE;
	if (at->is_return && !start_after_call(paths, at->address))
		return false;
	while ((event = paths_next(paths)) < PATHS_EXHAUSTED) {
		struct rule found;

		if (event != PATHS_AT_EXIT || !epilogue_make_rule(paths, &found) ||
		    is_escape(&paths->path, reader->abi))
			continue;
		*rule = found;
		return rule->certainty >= least;
	}
	return false;
}

bool epilogue_derive(struct paths *paths, const struct location *at, enum certainty least,
		     struct rule *rule)
{
	paths_start(paths, at->address, MAX_STEPS);
	if (find_exit(paths, at, least, rule))
		return true;
	if (paths->reader->code->image || !paths->has_aligned)
		return false;
	/* Code that aligns the stack and never undoes that counts on its being aligned already. */
	paths_start(paths, at->address, MAX_STEPS);
	paths->takes_stack_as_aligned = true;
	return find_exit(paths, at, least, rule);
}
