#include "unwind/cfi_check.h"

#include "unwind/analysis/analysis.h"
#include "unwind/analysis/lookahead.h"
#include "unwind/analysis/roots.h"
#include "unwind/cfi.h"

/*
 * Catches two faults. Assembly often has empty CFI, which says that there is no frame. And a signal
 * trampoline without CFI gets that of the function before it.
 */
static struct error *check_empty(const struct location *at, const struct rule *cfi, bool *holds)
{
	bool is_frameless = rule_is_frameless(cfi, at->abi), follows_call = true, found;
	bool has_frame = !is_frameless;
	struct rule derived;

	if (at->is_return && !cfi->is_signal)
		TRY(rule_cache_follows_call(at, &follows_call));
	if (follows_call && is_frameless)
		TRY(cfi_leads_to_frame(at, &has_frame));
	if (follows_call && has_frame)
		return NULL;
	TRY(analysis_derive(at, at->is_return && follows_call ? CERTAINTY_LIKELY : CERTAINTY_PROVEN,
			    &derived, &found));
	if (found && follows_call)
		*holds = rule_is_frameless(&derived, at->abi) && !derived.is_root_in_child;
	else if (found)
		*holds = !derived.is_signal;
	return NULL;
}

/* Whether two rules for one instruction cannot both be right. */
static bool contradicts(const struct rule *derived, const struct rule *cfi, const struct abi *abi)
{
	if (cfi->is_root || cfi->is_signal || cfi->cfa.kind != PLACE_SUM ||
	    derived->cfa.kind != PLACE_SUM)
		return false;
	if (cfi->cfa.base == derived->cfa.base)
		return cfi->cfa.offset != derived->cfa.offset;
	if (rule_is_frameless(cfi, abi))
		return derived->cfa.base == abi->frame_pointer;
	if (cfi->cfa.base != abi->frame_pointer || derived->cfa.base != abi->stack_pointer)
		return false;
	/* A frame pointer that will not be restored is the caller's already. */
	return !rule_saves(derived, abi->frame_pointer);
}

/* CFI is exact at a call, and so wherever the code runs on to one with that very frame. */
static struct error *has_frame_of_call(const struct location *at, const struct rule *cfi,
				       bool *has_it)
{
	struct location call = *at;
	struct lookahead ahead;
	struct rule rule;

	*has_it = false;
	if (cfi->is_root || cfi->is_signal || cfi->return_address.kind != PLACE_AT)
		return NULL;
	TRY(lookahead_find_frame(at, &ahead));
	if (ahead.kind != LOOKAHEAD_CALL || ahead.sp_change || !ahead.keeps_fp)
		return NULL;
	call.address = ahead.address;
	call.is_return = true;
	TRY(cfi_find(&call, &rule, has_it));
	*has_it = *has_it && rule_size(&rule) == rule_size(cfi) &&
		  memcmp(&rule, cfi, rule_size(cfi)) == 0;
	return NULL;
}

/*
 * On arm64, clang before version 15 describes a prologue only at its end, and an epilogue not at
 * all. Before Linux 5.8, the CFI of the signal trampoline leaves out the interrupted function.
 */
static struct error *check_inexact_cfi(const struct location *at, const struct rule *cfi,
				       bool *holds)
{
	struct rule derived;
	bool found, is_exact;

	TRY(has_frame_of_call(at, cfi, &is_exact));
	if (is_exact)
		return NULL;
	TRY(analysis_derive(at, CERTAINTY_LIKELY, &derived, &found));
	if (found)
		*holds = !derived.is_signal && !derived.is_root_in_child &&
			 (derived.is_root ? cfi->is_root || derived.certainty < CERTAINTY_PROVEN
					  : !contradicts(&derived, cfi, at->abi));
	return NULL;
}

/* glibc's lazy resolver on arm64 leaves out of its frame the two words that the PLT has pushed. */
static bool returns_from_outside(const struct rule *cfi, const struct abi *abi)
{
	const struct place *place = &cfi->return_address;

	return !cfi->is_root && !cfi->is_signal && cfi->cfa.base == abi->stack_pointer &&
	       place->kind == PLACE_AT && place->base == PLACE_CFA && place->offset >= 0;
}

/*
 * Within longjmp and setcontext, CFI has the destination as the caller: its registers are in some
 * structure, or on their way out of it.
 */
static bool describes_destination(const struct rule *cfi, const struct abi *abi)
{
	const struct place *place = &cfi->return_address;

	if (cfi->is_root || cfi->is_signal || cfi->cfa.kind != PLACE_SUM ||
	    cfi->cfa.base == abi->stack_pointer || cfi->cfa.base == abi->frame_pointer)
		return false;
	if (place->kind == PLACE_AT)
		return place->base == PLACE_CFA && place->offset >= 0;
	/* A stack probe on arm64 also has its CFA on a scratch register, but far from that. */
	return place->kind == PLACE_SUM && (abi->pushed_by_call || !cfi->cfa.offset);
}

/* A function that can enter a handler saves the registers in which it passes the exception. */
static bool may_enter_handler(const struct rule *cfi, const struct abi *abi)
{
	return !cfi->is_signal && rule_saves(cfi, abi->result_register);
}

static void distrust_frame(struct rule *cfi, const struct abi *abi, enum landing landing)
{
	cfi->is_simple = false;
	cfi->saved_count = 0;
	cfi->lost_registers = abi->callee_saved;
	cfi->is_being_overwritten = true;
	cfi->is_dead_end = landing == LANDING_JUMPS;
}

/* Gives the CFA's offset at @address, and whether CFI has it on the stack pointer there. */
static struct error *find_sp_offset(const struct location *at, uint64_t address, bool is_return,
				    int64_t *offset, bool *rests_on_sp)
{
	struct location there = *at;
	struct rule rule;

	there.address = address;
	there.is_return = is_return;
	TRY(cfi_find(&there, &rule, rests_on_sp));
	*rests_on_sp = *rests_on_sp && rule_rests_on(&rule, at->abi->stack_pointer);
	*offset = *rests_on_sp ? rule.cfa.offset : 0;
	return NULL;
}

/* If the stack pointer moves by a variable amount, CFI that keeps one offset from it is wrong. */
static struct error *check_lost_sp(const struct location *at, const struct lookahead *ahead,
				   bool *holds)
{
	bool is_on_sp_before, is_on_sp_after = true;
	int64_t before, after;

	TRY(find_sp_offset(at, ahead->address, false, &before, &is_on_sp_before));
	after = before;
	if (ahead->next)
		TRY(find_sp_offset(at, ahead->next, false, &after, &is_on_sp_after));
	*holds = !is_on_sp_before || !is_on_sp_after || before != after;
	return NULL;
}

/*
 * A rule is right if, applied to the sampled thread, it leads to a call of this very function. Most
 * functions are called directly, and this is much cheaper than analysis.
 */
static struct error *prove_by_thread(const struct location *at, const struct rule *cfi,
				     bool *is_proved)
{
	const struct section *index;
	const struct abi *abi = at->abi;
	struct frame_state state, caller;
	uint64_t bias, target;
	uint32_t rank;

	*is_proved = false;
	/* If the CFI leaves out a frame, it may find a stale address from an earlier call. */
	if (!at->snapshot || !at->cache->eh_frame || rule_is_frameless(cfi, abi))
		return NULL;
	/* Another register may lead to an exception's handler, which can follow such a call. */
	if (!rule_rests_on(cfi, abi->stack_pointer) && !rule_rests_on(cfi, abi->frame_pointer))
		return NULL;
	frame_state_init(&state, abi, at->snapshot, UINT64_MAX);
	if (rule_apply(&state, cfi, &caller) != EVAL_OK)
		return NULL;
	bias = state.registers[abi->program_counter] - at->address;
	TRY(rule_cache_call_target(at, caller.registers[abi->program_counter] - bias, &target));
	index = &at->cache->eh_frame->index;
	rank = target ? frame_index_rank(index, at->address) : 0;
	*is_proved = rank && target == frame_index_function(index, rank - 1);
	return NULL;
}

/*
 * An interrupted instruction's CFI must lead to what the next call or return has. Sets @is_settled
 * if that has shown it to be right or wrong.
 */
static struct error *check_ahead(const struct location *at, const struct rule *cfi, bool *holds,
				 bool *is_settled)
{
	const struct abi *abi = at->abi;
	bool is_on_sp = rule_rests_on(cfi, abi->stack_pointer);
	struct lookahead ahead;
	int64_t offset;

	TRY(lookahead_find_frame(at, &ahead));
	if (ahead.kind == LOOKAHEAD_ESCAPE) {
		*holds = false;
	} else if (ahead.kind == LOOKAHEAD_EXIT) {
		*holds = !contradicts(&ahead.rule, cfi, abi) &&
			 (!rule_is_frameless(cfi, abi) || rule_is_frameless(&ahead.rule, abi));
		*is_settled = true;
	} else if (ahead.kind == LOOKAHEAD_LOSES_SP && is_on_sp) {
		TRY(check_lost_sp(at, &ahead, holds));
	} else if (ahead.kind == LOOKAHEAD_CALL && is_on_sp) {
		TRY(find_sp_offset(at, ahead.address, true, &offset, &is_on_sp));
		*holds = !is_on_sp || offset + ahead.sp_change == cfi->cfa.offset;
		*is_settled = offset > abi->pushed_by_call;
	}
	return NULL;
}

/* Whether the code jumps straight to a function that is no root, as glibc's __wrap_main does. */
static struct error *is_stub(const struct location *at, bool *is_one)
{
	struct location target = *at;
	struct rule rule;
	bool found = false;

	TRY(lookahead_find_tail_call(at, &target.address));
	if (target.address)
		TRY(cfi_find(&target, &rule, &found));
	*is_one = target.address && (!found || !rule.is_root);
	return NULL;
}

/*
 * CFI that calls the return address undefined does not prove a root. Some assembly says so and yet
 * returns, and a root's CFI may also cover a stub after it. So the code is asked.
 */
static struct error *check_root(const struct location *at, struct rule *cfi)
{
	struct rule derived;
	bool found;

	TRY(analysis_derive(at, CERTAINTY_LIKELY, &derived, &found));
	if (!found && !at->is_return && at->abi->instruction_set)
		rule_make_dead_end(cfi, FOUND_BY_CFI);
	if (!found || derived.is_root || derived.is_root_in_child)
		return NULL;
	/* A prologue proves nothing: bionic's roots have one, and store a stale link register. */
	cfi->may_return = derived.is_from_own_exit;
	return cfi->may_return || at->is_return ? NULL : is_stub(at, &cfi->may_return);
}

static bool is_trusted(const struct location *at, const struct rule *cfi)
{
	for_each_extension(extension, at->extensions) {
		if (extension->trusts_cfi && extension->trusts_cfi(cfi))
			return true;
	}
	return false;
}

struct error *cfi_check(const struct location *at, struct rule *cfi, bool *holds)
{
	const struct abi *abi = at->abi;
	enum landing landing = LANDING_NONE;
	bool is_settled = false, is_start = false, is_proved;

	if (abi->check_table)
		return abi->check_table(at, cfi, holds);
	TRY(cfi->is_root ? check_root(at, cfi) : roots_find_compiled_start(at, &is_start));
	if (cfi->is_dead_end || is_trusted(at, cfi))
		return NULL;
	if (is_start || describes_destination(cfi, abi) ||
	    (abi->has_inexact_cfi && returns_from_outside(cfi, abi)))
		*holds = false;
	else if (may_enter_handler(cfi, abi))
		TRY(lookahead_find_landing(at, &landing));
	if (landing != LANDING_NONE) {
		distrust_frame(cfi, abi, landing);
		return NULL;
	}
	if (*holds && !at->is_return && !cfi->is_root && !cfi->is_signal) {
		TRY(prove_by_thread(at, cfi, &is_proved));
		if (!is_proved)
			TRY(check_ahead(at, cfi, holds, &is_settled));
	}
	if (!*holds)
		return NULL;
	if (abi->has_inexact_cfi && (!at->is_return || cfi->is_signal))
		return check_inexact_cfi(at, cfi, holds);
	return is_settled ? NULL : check_empty(at, cfi, holds);
}
