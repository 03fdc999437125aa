#include "unwind/analysis/analysis.h"

#include "unwind/analysis/epilogue.h"
#include "unwind/analysis/prologue.h"
#include "unwind/analysis/roots.h"

/* Each way of deriving a rule has a budget of its own, so that none starves the next. */
static struct listing *refill(struct listing *listing)
{
	listing->budget = listing->lacks_memory ? 0 : LISTING_BUDGET;
	return listing;
}

static bool make_root(struct rule *rule, enum certainty certainty)
{
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->is_root = true;
	rule->certainty = certainty;
	return true;
}

/* Looking ahead is the cheaper way and mostly suffices. Where it has to guess, look back too. */
static bool derive(struct listing *listing, const struct position *position, enum certainty least,
		   struct rule *rule)
{
	CLEANUP(paths_deinit) struct paths paths = { 0 };
	struct rule from_entry;
	bool has_exit, has_entry;

	if (listing->abi->instruction_set->recognise(listing, position->address,
						     position->is_return, rule))
		return true;
	if (roots_is_process_start(listing, position))
		return make_root(rule, CERTAINTY_PROVEN);
	has_exit = epilogue_derive(&paths, listing, position, least, rule);
	if (least == CERTAINTY_PROVEN || (has_exit && rule->certainty > CERTAINTY_GUESSED))
		return has_exit;
	has_entry = prologue_derive(&paths, refill(listing), position, &from_entry);
	if (has_entry)
		*rule = from_entry;
	if (has_entry && rule->certainty > CERTAINTY_GUESSED)
		return true;
	if (!has_exit && prologue_derive_cold(&paths, refill(listing), position, &from_entry)) {
		*rule = from_entry;
		return true;
	}
	if (has_entry)
		return true;
	if (listing->code->image && roots_is_fibre_start(&paths, refill(listing), position))
		return make_root(rule, CERTAINTY_LIKELY);
	return has_exit;
}

struct error *analysis_derive(const struct abi *abi, const struct code *code,
			      struct callees *callees, const struct position *position,
			      enum certainty least, struct rule *rule, bool *found)
{
	struct listing listing;
	uint8_t byte;

	listing_init(&listing, abi, code, callees);
	*found = abi->instruction_set &&
		 listing_read(&listing, position->address - position->is_return, &byte, 1) &&
		 derive(&listing, position, least, rule) && rule->certainty >= least;
	TRY_ALLOC(!listing.lacks_memory);
	return NULL;
}
