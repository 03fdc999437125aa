#include "unwind/step.h"

#include "core/text.h"
#include "unwind/analysis/callees.h"
#include "unwind/frame_record.h"
#include "unwind/root.h"
#include "unwind/x86/vdso_32.h"

/* A frame pointer that is further up the stack than this is not examined, and not believed. */
#define MAX_GUESSED_FRAME (16 * KIB)

/* The size of _Unwind_RaiseException and its like. */
#define MAX_RAISE_SIZE (2 * KIB)

/* Restores the registers that the fast path skipped. It has read what these steps need. */
static void catch_up(struct walk *walk)
{
	for (; walk->state_depth < walk->depth; walk->state_depth++) {
		struct frame_state callee = walk->state;

		rule_apply(&callee, walk->rules[walk->state_depth - 1], &walk->state);
	}
}

/*
 * If this function keeps no frame pointer, the register is some caller's, and following it skips
 * the frames in between. Each of those would have left a return address on the way.
 */
static struct error *may_skip_frames(struct walk *walk, const struct attempt *attempt,
				     bool *may_skip)
{
	uint64_t record = frame_state_sp(&attempt->state) - 2UL * walk->abi->word_size;
	uint64_t sp = frame_state_sp(&walk->state);

	*may_skip = record - sp > MAX_GUESSED_FRAME;
	return *may_skip ? NULL : walk_finds_return(walk, sp, record, may_skip);
}

/*
 * Picks the attempt, if any, that has surely found the return address. Analysis alone is not enough
 * in generated code, which often breaks the calling convention.
 */
static struct trusted find_trusted(const struct walk *walk, const struct attempt *cfi,
				   const struct attempt *analysis)
{
	bool has_cfi = cfi->rule && cfi->result == EVAL_OK;
	bool is_proven = analysis->rule && analysis->rule->certainty == CERTAINTY_PROVEN;

	if (!analysis->rule || analysis->rule->certainty == CERTAINTY_GUESSED) {
		bool is_empty =
			has_cfi && walk->site.is_return && rule_is_frameless(cfi->rule, walk->abi);

		return (struct trusted){ has_cfi && !is_empty ? cfi : NULL };
	}
	if (analysis->result != EVAL_OK)
		return (struct trusted){ 0 };
	if (has_cfi && frame_state_sp(&cfi->state) == frame_state_sp(&analysis->state))
		return (struct trusted){ cfi, true };
	if (walk->site.frame->kind == FRAME_USER &&
	    (is_proven ||
	     (!has_cfi && frame_state_sp(&analysis->state) % walk->abi->stack_alignment == 0)))
		return (struct trusted){ analysis, is_proven };
	return (struct trusted){ 0 };
}

static struct error *try_frame_pointer(struct walk *walk, const struct rule *rule,
				       struct attempt *attempt)
{
	bool may_skip = false;

	TRY(attempt_try(walk, rule, attempt));
	if (attempt->site.is_plausible && rule->certainty == CERTAINTY_GUESSED)
		TRY(may_skip_frames(walk, attempt, &may_skip));
	if (attempt->site.is_plausible && !walk->abi->pushed_by_call) {
		may_skip |= frame_record_may_skip_link(walk, &attempt->state);
		TRY(walk_need_rule(walk, &attempt->site));
		if (!walk->abi->frame_records)
			frame_record_settle(&attempt->state, attempt->site.rule);
	}
	if (may_skip)
		attempt->site.is_plausible = false;
	return NULL;
}

/* Tries each kind of record that this code may have. @rule is for the attempt to point at. */
static struct error *try_frame_records(struct walk *walk, const struct rule *usual,
				       struct rule *rule, struct attempt *attempt)
{
	const struct abi *abi = walk->abi;
	struct location at;

	if (!abi->frame_records)
		return try_frame_pointer(walk, usual, attempt);
	TRY(walk_locate(walk, walk->site.address, walk->site.is_return, &at));
	*attempt = (struct attempt){ 0 };
	for (unsigned i = 0; i < abi->frame_record_count && !attempt->site.is_plausible; i++) {
		if (abi->frame_records[i].mode != (at.address & abi->mode_bit))
			continue;
		sources_make_record_rule(abi, abi->frame_records[i], rule);
		rule->certainty = usual->certainty;
		TRY(try_frame_pointer(walk, rule, attempt));
		attempt->site.is_plausible &= frame_record_is_chained(attempt);
	}
	return NULL;
}

/* A frame that starts past the copy may only lack a register that its callee saved there. */
static void end_without_rule(struct walk *walk)
{
	bool is_cut_off = snapshot_missed_bytes(walk->snapshot) && walk->site.is_return &&
			  !walk_range_at(walk, frame_state_sp(&walk->state)).size;

	if (is_cut_off)
		walk->result->stack.needed_bytes = walk->snapshot->live_bytes;
	walk_end(walk, is_cut_off ? STACK_TRUNCATED : STACK_NO_RULE);
}

/* CFI and analysis have led to no caller. What is left is a fibre's end or the frame pointer. */
static struct error *fall_back(struct walk *walk, const struct attempt *cfi,
			       const struct attempt *analysis, const struct rule *frame_pointer)
{
	const struct trusted found = find_trusted(walk, cfi, analysis);
	const struct attempt *trusted = found.attempt;
	bool is_guess = analysis->rule && analysis->rule->certainty == CERTAINTY_GUESSED;
	struct attempt last;
	struct rule record;

	if (attempt_end_if_not_copied(walk, cfi) ||
	    (!is_guess && attempt_end_if_not_copied(walk, analysis)))
		return NULL;
	if (trusted)
		TRY(root_follow_planted(walk, found));
	if (walk->has_ended)
		return NULL;
	if (trusted == cfi && cfi->site.frame) {
		attempt_commit(walk, cfi);
		return NULL;
	}
	TRY(try_frame_records(walk, frame_pointer, &record, &last));
	if (last.site.is_plausible) {
		attempt_commit(walk, &last);
	} else if (trusted && !trusted->site.frame) {
		walk->result->unmapped_address = trusted->site.address;
		walk_end(walk, STACK_NO_MODULE);
	} else if (!attempt_end_if_not_copied(walk, &last) &&
		   !attempt_end_if_not_copied(walk, analysis)) {
		end_without_rule(walk);
	}
	return NULL;
}

static struct place place_in_frame(const struct frame_layout *layout, uint64_t address)
{
	return place_at(PLACE_CFA, (int32_t)(address - layout->caller_stack_pointer));
}

static void make_rule(const struct walk *walk, const struct frame_layout *layout, struct rule *rule)
{
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->cfa = place_sum(walk->abi->stack_pointer, (int32_t)(layout->caller_stack_pointer -
								  frame_state_sp(&walk->state)));
	rule->return_address = layout->return_address_place
				       ? place_in_frame(layout, layout->return_address_place)
				       : place_sum(walk->abi->link_register, 0);
	for (unsigned number = 0; number < ARCH_REGISTER_COUNT; number++) {
		if (layout->places[number])
			rule_save(rule, number, place_in_frame(layout, layout->places[number]));
	}
}

struct asked_frame {
	struct hook_frame frame;
	struct walk *walk;
};

static struct error *analyse_for_hook(const struct hook_frame *frame, const struct rule **rule)
{
	struct walk *walk = container_of(frame, struct asked_frame, frame)->walk;
	struct location at;

	*rule = NULL;
	TRY(walk_locate(walk, walk->site.address, walk->site.is_return, &at));
	at.snapshot = walk->depth == 1 ? walk->snapshot : NULL;
	return at.cache ? sources_find(&at, FOUND_BY_ANALYSIS, rule) : NULL;
}

/* In code that the hook knows, a return address need not follow a call. */
static bool is_vouched_for(const struct unwind_hook *hook, const struct site *caller)
{
	return caller->frame && hook->knows_code && hook->knows_code(hook, caller->address);
}

/* Takes a step or ends the walk, unless the hook declines the frame. */
static struct error *ask_hook(struct walk *walk, bool has_no_rule, bool *has_answered)
{
	const struct asked_frame asked = { { walk->site.frame, walk->site.address,
					     walk->state.known, walk->state.registers,
					     walk->site.rule, has_no_rule, analyse_for_hook },
					   walk };

	for (unsigned count = 0; !walk->has_ended; count++) {
		struct frame_layout layout = { 0 };
		enum hook_answer answer =
			walk->hook->find_layout(walk->hook, &asked.frame, count, &layout);
		struct attempt attempt;
		struct rule rule;

		*has_answered = answer != HOOK_DECLINES;
		if (answer == HOOK_ENDS_STACK)
			walk_end(walk, STACK_NO_RULE);
		if (answer != HOOK_PROPOSES)
			break;
		make_rule(walk, &layout, &rule);
		TRY(attempt_try(walk, &rule, &attempt));
		if (attempt.site.is_plausible || is_vouched_for(walk->hook, &attempt.site)) {
			attempt_commit(walk, &attempt);
			break;
		}
		attempt_end_if_not_copied(walk, &attempt);
	}
	return NULL;
}

/*
 * An exception is overwriting this frame. Its return address is still intact if it follows a call
 * to the unwinding library.
 */
static struct error *leave_landing(struct walk *walk)
{
	struct location caller = { 0 };
	struct callee callee = { 0 };
	struct attempt attempt;

	TRY(attempt_try(walk, walk->site.rule, &attempt));
	if (attempt.site.is_plausible)
		TRY(walk_locate(walk, attempt.site.address, true, &caller));
	if (caller.cache)
		TRY(callees_identify(&caller, &callee));
	if (callee.address) /* from the image's addresses to the process's */
		callee.address += attempt.site.address - caller.address;
	attempt.site.is_plausible &= text_starts_with(callee.import.name, "_Unwind_") ||
				     walk->site.address - callee.address < MAX_RAISE_SIZE;
	attempt_conclude(walk, &attempt, STACK_NO_RULE);
	return NULL;
}

/* Takes the step if the return address is in the word above the one that @rule has tried. */
static struct error *try_tail_call(struct walk *walk, const struct rule *rule, bool *has_stepped)
{
	struct attempt attempt;
	struct rule higher;

	memcpy(&higher, rule, rule_size(rule));
	higher.cfa.offset += walk->abi->pushed_by_call;
	higher.return_address = place_at(PLACE_CFA, -walk->abi->pushed_by_call);
	for (unsigned i = 0; i < higher.saved_count; i++) {
		if (higher.saved[i].place.base == PLACE_CFA)
			higher.saved[i].place.offset -= walk->abi->pushed_by_call;
	}
	TRY(attempt_try(walk, &higher, &attempt));
	*has_stepped = attempt.site.is_plausible;
	if (*has_stepped)
		attempt_commit(walk, &attempt);
	return NULL;
}

static bool is_in_unread_vdso(const struct walk *walk)
{
	return !walk->site.rule && walk->abi->arch == ARCH_X86 &&
	       strcmp(walk->site.frame->module->path, MODULE_VDSO) == 0;
}

static struct error *leave_unread_vdso(struct walk *walk)
{
	struct rule rule;

	catch_up(walk);
	if (x86_vdso_make_rule(&walk->state, walk->site.is_return, &rule))
		return attempt_last(walk, &rule, STACK_NO_MODULE);
	walk_end(walk, STACK_NO_MODULE);
	return NULL;
}

static struct error *take_by_rules(struct walk *walk)
{
	const struct rule *rule = walk->site.rule;
	struct attempt cfi, analysis;

	if (is_in_unread_vdso(walk))
		return leave_unread_vdso(walk);
	if (!rule || root_is_certain(rule)) {
		walk_end(walk, rule ? STACK_ROOT : STACK_NO_MODULE);
		return NULL;
	}
	catch_up(walk);
	if (rule->is_being_overwritten && !rule->is_dead_end)
		return leave_landing(walk);
	/* After a call to an address that holds no code, all is as the call left it. */
	if (walk->site.frame->kind == FRAME_UNMAPPED)
		return attempt_last(walk, rule, STACK_NO_RULE);
	if (walk->hook && !rule->is_root) {
		bool has_answered = false;

		TRY(ask_hook(walk, false, &has_answered));
		if (has_answered)
			return NULL;
	}
	/* The next step starts over with the true rule. */
	if (site_is_deferred(&walk->site))
		return walk_need_rule(walk, &walk->site);
	cfi.rule = analysis.rule = NULL;
	while (rule->method != FOUND_BY_FRAME_POINTER) {
		struct attempt *attempt = rule->method == FOUND_BY_CFI ? &cfi : &analysis;
		bool is_claim, has_stepped = false;

		if (rule->is_dead_end) {
			walk_end(walk, STACK_NO_RULE);
			return NULL;
		}
		TRY(root_weigh_claim(walk, rule, &is_claim));
		if (is_claim)
			return NULL;
		TRY(attempt_try(walk, rule, attempt));
		if (attempt->site.is_plausible) {
			attempt_commit(walk, attempt);
			return NULL;
		}
		if (rule->may_be_tail_call && rule->cfa.kind == PLACE_SUM)
			TRY(try_tail_call(walk, rule, &has_stepped));
		if (has_stepped)
			return NULL;
		/* With the whole stack this rule might have held, so no lesser one is tried. */
		if (attempt_is_cut_off(walk, attempt) && attempt_end_if_not_copied(walk, attempt))
			return NULL;
		TRY(walk_next_rule(walk, &rule));
	}
	return fall_back(walk, &cfi, &analysis, rule);
}

/* A leaf may be anywhere in its code, so that is where a runtime gets a second chance. */
struct error *step_take(struct walk *walk)
{
	bool has_answered = false;
	enum stack_end end;

	TRY(take_by_rules(walk));
	if (likely(!walk->has_ended) || !walk->hook || walk->depth > 1)
		return NULL;
	end = walk->result->stack.end;
	if (end != STACK_NO_RULE && (end != STACK_NO_MODULE || !walk->site.rule))
		return NULL;
	walk->has_ended = false;
	TRY(ask_hook(walk, true, &has_answered));
	if (walk->depth > 1)
		walk->result->unmapped_address = 0;
	else if (!walk->has_ended)
		walk_end(walk, end);
	return NULL;
}
