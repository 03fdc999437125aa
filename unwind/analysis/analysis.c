#include "unwind/analysis/analysis.h"

#include "unwind/analysis/epilogue.h"
#include "unwind/analysis/prologue.h"
#include "unwind/analysis/roots.h"

/* Each way of deriving a rule has a budget of its own, so that none starves the next. */
static struct code_reader *refill(struct code_reader *reader)
{
	reader->budget = reader->lacks_memory ? 0 : CODE_READER_BUDGET;
	return reader;
}

static bool make_root(struct rule *rule, enum certainty certainty)
{
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->is_root = true;
	rule->certainty = certainty;
	return true;
}

/* @rule is from an exit, if @has_exit. One from an entry replaces it, unless it is less certain. */
static bool look_back(struct paths *paths, struct code_reader *reader,
		      const struct position *position, enum certainty least, bool has_exit,
		      struct rule *rule)
{
	bool has_entry;
	struct rule found;

	has_entry = prologue_derive(paths, refill(reader), position, &found);
	if (has_entry && (!has_exit || found.certainty >= rule->certainty))
		*rule = found;
	if ((has_entry || has_exit) && rule->certainty > CERTAINTY_GUESSED)
		return true;
	/* This scans the whole module, which is too dear for a second opinion on CFI. */
	if (!has_exit && least == CERTAINTY_GUESSED &&
	    prologue_derive_cold(paths, refill(reader), position, &found)) {
		*rule = found;
		return true;
	}
	if (!has_entry && reader->code->image &&
	    roots_is_fibre_start(paths, refill(reader), position))
		return make_root(rule, CERTAINTY_LIKELY);
	return has_entry || has_exit;
}

/* Looking ahead is the cheaper way and mostly suffices. Where it has to guess, look back too. */
static bool derive(struct code_reader *reader, const struct position *position,
		   enum certainty least, struct rule *rule)
{
	CLEANUP(paths_deinit) struct paths paths = { 0 };
	bool has_exit;

	if (reader->abi->instruction_set->recognise(reader, position->address, position->is_return,
						    rule))
		return true;
	if (roots_is_process_start(reader, position))
		return make_root(rule, CERTAINTY_PROVEN);
	if (lookahead_find_landing(&paths, reader, position) != LANDING_NONE)
		return rule_make_dead_end(rule, FOUND_BY_ANALYSIS);
	if (prologue_is_opening_call(reader, position)) {
		*rule = *reader->abi->entry_rule;
		return true;
	}
	has_exit = epilogue_derive(&paths, reader, position, least, rule);
	if (has_exit && rule->certainty > CERTAINTY_GUESSED && !paths.path.may_have_overrun) {
		rule->is_from_own_exit = true;
		return true;
	}
	if (least == CERTAINTY_PROVEN)
		return has_exit;
	return look_back(&paths, reader, position, least, has_exit, rule);
}

struct error *analysis_derive(const struct abi *abi, const struct code *code,
			      struct callees *callees, const struct position *position,
			      enum certainty least, struct rule *rule, bool *found)
{
	struct code_reader reader;
	uint8_t byte;

	code_reader_init(&reader, abi, code, callees);
	*found = abi->instruction_set &&
		 code_reader_read(&reader, position->address - position->is_return, &byte, 1) &&
		 derive(&reader, position, least, rule) && rule->certainty >= least;
	TRY_ALLOC(!reader.lacks_memory);
	return NULL;
}

struct error *analysis_find_tail_call(const struct abi *abi, const struct code *code,
				      struct callees *callees, uint64_t address, uint64_t *target)
{
	struct code_reader reader;

	code_reader_init(&reader, abi, code, callees);
	*target = abi->instruction_set ? lookahead_find_tail_call(&reader, address) : 0;
	TRY_ALLOC(!reader.lacks_memory);
	return NULL;
}

struct error *analysis_look_ahead(const struct abi *abi, const struct code *code,
				  struct callees *callees, uint64_t address,
				  struct lookahead *ahead)
{
	CLEANUP(paths_deinit) struct paths paths = { 0 };
	struct code_reader reader;

	code_reader_init(&reader, abi, code, callees);
	ahead->kind = LOOKAHEAD_NOTHING;
	if (abi->instruction_set)
		lookahead_find_frame(&paths, &reader, address, ahead);
	TRY_ALLOC(!reader.lacks_memory);
	return NULL;
}

struct error *analysis_find_landing(const struct abi *abi, const struct code *code,
				    struct callees *callees, const struct position *position,
				    enum landing *landing)
{
	CLEANUP(paths_deinit) struct paths paths = { 0 };
	struct code_reader reader;

	code_reader_init(&reader, abi, code, callees);
	*landing = abi->instruction_set ? lookahead_find_landing(&paths, &reader, position)
					: LANDING_NONE;
	TRY_ALLOC(!reader.lacks_memory);
	return NULL;
}

struct error *analysis_find_callee(const struct abi *abi, const struct code *code,
				   struct callees *callees, uint64_t address, struct callee *callee)
{
	struct instruction call;
	struct code_reader reader;

	code_reader_init(&reader, abi, code, callees);
	*callee = (struct callee){ 0 };
	if (abi->instruction_set && code_reader_call_before(&reader, address, &call))
		*callee = callees_identify(&reader, &call);
	TRY_ALLOC(!reader.lacks_memory);
	return NULL;
}

struct error *analysis_may_leave_code(const struct abi *abi, const struct code *code,
				      struct callees *callees, uint64_t address, bool *may_leave)
{
	struct instruction call;
	struct code_reader reader;

	code_reader_init(&reader, abi, code, callees);
	*may_leave = !abi->instruction_set || !code_reader_call_before(&reader, address, &call) ||
		     !call.target || callees_may_jump_away(&reader, call.target);
	TRY_ALLOC(!reader.lacks_memory);
	return NULL;
}
