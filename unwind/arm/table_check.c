#include "unwind/arm/table_check.h"

#include "unwind/analysis/analysis.h"
#include "unwind/analysis/callees.h"
#include "unwind/analysis/epilogue.h"
#include "unwind/arm/exidx.h"
#include "unwind/arm/patterns.h"
#include "unwind/cfi.h"

#define MAX_STEPS_AFTER_CALL 64
#define MAX_STEPS 1024

static bool contradicts(const struct rule *a, const struct rule *b)
{
	return a->cfa.kind == PLACE_SUM && b->cfa.kind == PLACE_SUM && a->cfa.base == b->cfa.base &&
	       a->cfa.offset != b->cfa.offset;
}

/*
 * A call overwrites the link register, so a rule that relies on that is empty, as assembly's often
 * is. And code that has no entry in the index falls under that of the function before it.
 */
static bool holds_at_call(struct paths *paths, uint64_t address, const struct rule *rule)
{
	enum paths_event event;
	struct instruction call;
	struct rule derived;

	if (rule->return_address.kind == PLACE_SUM && rule->return_address.base == ARM_LR)
		return false;
	paths_start(paths, address, MAX_STEPS_AFTER_CALL);
	paths->most_doubt = DOUBT_NONE;
	state_after_call(&paths->path.state, &abi_arm);
	while ((event = paths_next(paths)) < PATHS_EXHAUSTED) {
		if (event == PATHS_AT_EXIT && epilogue_make_rule(paths, &derived))
			return !contradicts(&derived, rule) ||
			       (code_reader_call_before(paths->reader, address, &call) &&
				!callees_may_return(paths->reader, call.target, call.target_slot));
	}
	return true;
}

/* Does to the state what a return would, by the rule of the call at which it stands. */
static bool leave_frame(struct state *state, const struct rule *rule)
{
	struct value cfa;

	if (rule->is_root || rule->is_signal || rule->cfa.kind != PLACE_SUM ||
	    rule->cfa.base > ARM_SP || !place_is_in_frame(&rule->return_address))
		return false;
	cfa = value_plus(state->registers[rule->cfa.base], rule->cfa.offset);
	for (unsigned i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];

		if (!place_is_in_frame(&saved->place))
			return false;
		state->registers[saved->number] =
			state_load(state, value_plus(cfa, saved->place.offset));
	}
	state->registers[ARM_PC] = state_load(state, value_plus(cfa, rule->return_address.offset));
	state->registers[ARM_SP] = cfa;
	return true;
}

static struct error *derive_from_call(struct paths *paths, const struct location *at,
				      struct rule *rule, bool *found)
{
	struct location call = *at;
	struct path path = paths->path;
	struct rule at_call;

	call.address = path.address;
	call.is_return = true;
	TRY(cfi_find(&call, &at_call, found));
	if (!*found)
		TRY(arm_exidx_find(&call, &at_call, found));
	*found = *found && leave_frame(&path.state, &at_call) &&
		 epilogue_rule_of_path(&path, &abi_arm, rule) &&
		 !(paths->loops_with_sp && rule_rests_on(rule, ARM_SP));
	return NULL;
}

/*
 * Nothing ahead has told. If the code cannot be read either, or stays in a function's body for as
 * far as it can be followed, the table is all that there is.
 */
static struct error *check_by_analysis(const struct location *at, bool is_in_body, bool *holds)
{
	struct rule derived;
	bool found;

	TRY(analysis_derive(at, CERTAINTY_LIKELY, &derived, &found));
	*holds = !found && is_in_body;
	return NULL;
}

static struct error *check_between_calls(struct paths *paths, const struct location *at,
					 struct rule *rule, bool *holds)
{
	bool found = false;
	enum paths_event event;
	struct rule derived;

	paths_start(paths, at->address, MAX_STEPS);
	paths->most_doubt = DOUBT_NONE;
	while (!found && (event = paths_next(paths)) < PATHS_EXHAUSTED) {
		if (event == PATHS_AT_CALL)
			TRY(derive_from_call(paths, at, &derived, &found));
		else if (event == PATHS_AT_EXIT)
			found = epilogue_make_rule(paths, &derived) &&
				derived.certainty == CERTAINTY_PROVEN;
	}
	if (paths->enters_handler) {
		*holds = false;
	} else if (found) {
		*rule = derived;
		rule->method = FOUND_BY_CFI;
	} else {
		bool is_in_body = !paths->forks_with_moved_sp &&
				  (!paths->may_jump_away || paths->has_lost_cases);

		TRY(check_by_analysis(at, is_in_body, holds));
	}
	return NULL;
}

struct error *arm_table_check(const struct location *at, struct rule *rule, bool *holds)
{
	struct code_reader reader;
	CLEANUP(paths_deinit) struct paths paths = { &reader, callees_may_return };
	struct rule pattern;

	code_reader_init(&reader, at);
	if (arm_recognise_pattern(&reader, at->address, at->is_return, &pattern))
		*holds = rule->is_signal && pattern.is_signal;
	else if (rule->is_root || rule->is_signal)
		*holds = true;
	else if (at->is_return)
		*holds = holds_at_call(&paths, at->address, rule);
	else
		TRY(check_between_calls(&paths, at, rule, holds));
	return code_reader_error(&reader);
}
