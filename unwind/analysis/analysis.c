#include "unwind/analysis/analysis.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/epilogue.h"
#include "unwind/analysis/large_functions.h"
#include "unwind/analysis/lookahead.h"
#include "unwind/analysis/prologue.h"
#include "unwind/analysis/roots.h"

#define NEAR_EXIT_BUDGET 128

/* Each way of deriving a rule has a budget of its own, so that none starves the next. */
static struct paths *refill(struct paths *paths)
{
	code_reader_refill(paths->reader, CODE_READER_BUDGET);
	return paths;
}

static bool make_root(struct rule *rule, enum certainty certainty)
{
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->is_root = true;
	rule->certainty = certainty;
	return true;
}

/* @rule is from an exit, if @has_exit. One from an entry replaces it, unless it is less certain. */
static bool look_back(struct paths *paths, const struct location *at, enum certainty least,
		      bool has_exit, struct rule *rule)
{
	bool has_entry;
	struct rule found;

	has_entry = prologue_derive(refill(paths), at, &found);
	if (has_entry && (!has_exit || found.certainty >= rule->certainty))
		*rule = found;
	if ((has_entry || has_exit) && rule->certainty > CERTAINTY_GUESSED)
		return true;
	/* These read a whole function and the whole module: too much for a check of CFI. */
	if (least == CERTAINTY_GUESSED && large_functions_derive(paths->reader, at, rule))
		return true;
	if (!has_exit && least == CERTAINTY_GUESSED &&
	    prologue_derive_cold(refill(paths), at, &found)) {
		*rule = found;
		return true;
	}
	if (!has_entry && paths->reader->code->image && roots_is_fibre_start(refill(paths), at))
		return make_root(rule, CERTAINTY_LIKELY);
	return has_entry || has_exit;
}

/* A search in a large function would spend its whole budget, so only a near exit is tried. */
static bool recall(struct paths *paths, const struct location *at, struct rule *rule)
{
	struct rule proven;

	if (!large_functions_find(at, rule))
		return false;
	code_reader_refill(paths->reader, NEAR_EXIT_BUDGET);
	if (epilogue_derive(paths, at, CERTAINTY_PROVEN, &proven))
		*rule = proven;
	return true;
}

/* Looking ahead is the cheaper way and mostly suffices. Where it has to guess, look back too. */
static bool derive(struct code_reader *reader, const struct location *at, enum certainty least,
		   struct rule *rule)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	struct location within = *at;
	bool has_exit;

	if (reader->abi->instruction_set->recognise(reader, at->address, at->is_return, rule))
		return true;
	if (roots_is_process_start(reader, at))
		return make_root(rule, CERTAINTY_PROVEN);
	if (lookahead_landing(&paths, at->address) != LANDING_NONE)
		return rule_make_dead_end(rule, FOUND_BY_ANALYSIS);
	for_each_extension(extension, reader->extensions) {
		if (extension->precedes_prologue && extension->precedes_prologue(reader, at)) {
			*rule = *reader->abi->entry_rule;
			return true;
		}
	}
	/* Paths go through such a call as through any other instruction. */
	within.is_return = at->is_return && !code_reader_follows_inlined_call(reader, at->address);
	at = &within;
	if (least == CERTAINTY_GUESSED && recall(&paths, at, rule))
		return true;
	has_exit = epilogue_derive(&paths, at, least, rule);
	if (has_exit && rule->certainty > CERTAINTY_GUESSED && !paths.path.may_have_overrun) {
		rule->is_from_own_exit = true;
		return true;
	}
	if (least == CERTAINTY_PROVEN)
		return has_exit;
	return look_back(&paths, at, least, has_exit, rule);
}

struct error *analysis_derive(const struct location *at, enum certainty least, struct rule *rule,
			      bool *found)
{
	struct code_reader reader;
	uint8_t byte;

	code_reader_init(&reader, at);
	*found = reader.budget &&
		 code_reader_read(&reader, at->address - at->is_return, &byte, 1) &&
		 derive(&reader, at, least, rule) && rule->certainty >= least;
	return code_reader_error(&reader);
}
