#include "unwind/root.h"

/* What the maker of a stack may keep above its first frame. */
#define MAX_ABOVE_ROOT 512

/* How far above a frame its callers' return addresses are looked for. */
#define CALLERS_REACH KIB

/* A frame pointer that is further up the stack than this may be no such thing. */
#define MAX_FIRST_FRAME (16 * KIB)

/* A thread's top is taken from its thread pointer, and a C library keeps data below that. */
#define MAX_THREAD_DATA (4 * KIB)

static uint64_t top_of_stack(const struct walk *walk)
{
	struct snapshot_range range = walk_range_at(walk, frame_state_sp(&walk->state));

	return range.address + range.size + snapshot_missed_bytes(walk->snapshot);
}

/* Whether the stack is known to go on far above @sp. */
static bool is_far_from_top(const struct walk *walk, uint64_t sp)
{
	return walk->snapshot->live_bytes && excess(top_of_stack(walk), sp) > MAX_ABOVE_ROOT;
}

/*
 * A frame far from the top may have callers, unless the copy is whole and has no return address
 * above @sp.
 */
static struct error *may_have_callers(struct walk *walk, uint64_t sp, bool *may_have)
{
	*may_have = is_far_from_top(walk, sp);
	if (!*may_have || snapshot_missed_bytes(walk->snapshot) ||
	    top_of_stack(walk) - sp > MAX_THREAD_DATA)
		return NULL;
	return walk_finds_return(walk, sp, top_of_stack(walk), may_have);
}

static bool is_at_top(const struct walk *walk, uint64_t sp)
{
	return walk->snapshot->live_bytes && !is_far_from_top(walk, sp);
}

/*
 * Whether the copy was cut short before @address. If the stack's size is not known, a copy that
 * ends at a page boundary is taken to have reached the end of its mapping.
 */
static bool is_cut_off_below(const struct walk *walk, uint64_t address)
{
	struct snapshot_range range = walk_range_at(walk, frame_state_sp(&walk->state));
	uint64_t end = range.address + range.size;

	if (end >= address || !snapshot_missed_bytes(walk->snapshot))
		return false;
	return walk->snapshot->live_bytes || !range.size || end % SNAPSHOT_PAGE_SIZE;
}

/* Code that no function's entry leads to is a fibre's start, unless there are frames above it. */
static struct error *weigh_fibre_start(struct walk *walk)
{
	uint64_t sp = frame_state_sp(&walk->state);
	bool has_callers;

	if (is_at_top(walk, sp)) {
		walk_end(walk, STACK_ROOT);
		return NULL;
	}
	TRY(walk_finds_return(walk, sp, sp + CALLERS_REACH, &has_callers));
	if (!has_callers && is_cut_off_below(walk, sp + CALLERS_REACH)) {
		walk->result->stack.needed_bytes = walk->snapshot->live_bytes;
		walk_end(walk, STACK_TRUNCATED);
	} else {
		walk_end(walk, has_callers ? STACK_NO_RULE : STACK_ROOT);
	}
	return NULL;
}

static bool is_new_thread(const struct walk *walk)
{
	uint64_t result;

	return frame_state_register(&walk->state, walk->abi->result_register, &result) == EVAL_OK &&
	       result == 0;
}

struct error *root_weigh_claim(struct walk *walk, const struct rule *rule, bool *is_claim)
{
	*is_claim = rule->is_root || rule->resumes_coroutine ||
		    (rule->is_root_in_child && is_new_thread(walk));
	if (!*is_claim)
		return NULL;
	/* No lesser rule is tried: it would skip callers, or lead to an old stack. */
	if (rule->resumes_coroutine && !walk->state.has_released_coroutine)
		return attempt_last(walk, rule, STACK_NO_RULE);
	/* The code is believed rather than its CFI, if it leads to a caller. */
	if (rule->may_return) {
		TRY(walk_next_rule(walk, &rule));
		return attempt_last(walk, rule, STACK_ROOT);
	}
	if (rule->is_root && !root_is_certain(rule))
		return weigh_fibre_start(walk);
	walk_end(walk, STACK_ROOT);
	return NULL;
}

/*
 * A stack is full of zeros and of pointers to functions, so the one that has been found must be the
 * frame's return address beyond doubt, or else lie where a stack may end.
 */
static struct error *doubts_planted(struct walk *walk, struct trusted trusted, bool *has_doubt)
{
	const struct attempt *attempt = trusted.attempt;
	uint64_t sp = frame_state_sp(&attempt->state);

	*has_doubt = false;
	if (!trusted.is_proven)
		TRY(may_have_callers(walk, sp, has_doubt));
	if (rule_rests_on(attempt->rule, walk->abi->frame_pointer) &&
	    sp - frame_state_sp(&walk->state) > MAX_FIRST_FRAME)
		*has_doubt |= !is_at_top(walk, sp);
	/* Code that has pushed a function's address, to jump there by a return, has a caller. */
	if (!*has_doubt && !walk->site.is_return && attempt->site.address &&
	    walk->abi->pushed_by_call)
		return walk_finds_return(walk, sp, sp + walk->abi->pushed_by_call, has_doubt);
	return NULL;
}

static bool is_start_of_code(const struct site *site, const struct abi *abi)
{
	const struct rule *rule = site->rule;

	return site->frame && site->frame->kind == FRAME_USER && rule &&
	       (rule->is_root || rule->method == FOUND_BY_FRAME_POINTER ||
		rule_is_frameless(rule, abi));
}

/*
 * Whoever makes a fibre plants the address that its function would return to: zero, or the start
 * of some code. An address within a function is from a call that was made by hand.
 */
struct error *root_follow_planted(struct walk *walk, struct trusted trusted)
{
	struct attempt attempt = *trusted.attempt;
	const struct site_key key = { attempt.site.address, attempt.rule->method };
	bool has_doubt;

	if (key.address) {
		TRY(walk_find_site(walk, key, &attempt.site));
		if (!is_start_of_code(&attempt.site, walk->abi))
			return NULL;
	}
	TRY(doubts_planted(walk, trusted, &has_doubt));
	if (!has_doubt && key.address)
		attempt_commit(walk, &attempt);
	if (!walk->has_ended)
		walk_end(walk, has_doubt ? STACK_NO_RULE : STACK_ROOT);
	return NULL;
}
