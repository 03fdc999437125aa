#include "unwind/attempt.h"

/* The default of vm.mmap_min_addr. */
#define MIN_STACK_ADDRESS (64 * KIB)

/* What a function that switches stacks may leave unused at the top of the new one. */
#define MAX_ABOVE_SWITCH 64
#define MAX_USUAL_FRAME (64 * KIB)

/* A generated subroutine may share its caller's frame. An address that repeats there is a loop. */
static bool shares_frame(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t address = attempt->state.registers[walk->abi->program_counter];
	const struct mapping *mapping = space_find(walk->space, address);
	uint64_t sp = frame_state_sp(&attempt->state);

	for (uint32_t i = walk->depth; i-- && walk->positions[i].stack_pointer == sp;) {
		if (walk->positions[i].address == (address & ~walk->mode_bit))
			return false;
	}
	return walk->site.frame->kind == FRAME_JIT && mapping && mapping->kind == FRAME_JIT;
}

/* A caller's frame is above its callee's, unless a signal or a switch of stacks came between. */
static bool makes_progress(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t from = frame_state_sp(&walk->state), to = frame_state_sp(&attempt->state);

	if (to > from || attempt->rule->is_signal ||
	    (to == from && (!walk->site.is_return || shares_frame(walk, attempt))))
		return true;
	return walk_range_at(walk, to).address != walk_range_at(walk, from).address;
}

/* Whether the frame pointer of @state is at a frame that a runtime knows as one of its own. */
static bool has_known_record(const struct walk *walk, const struct frame_state *state)
{
	uint64_t record;

	return walk->hook &&
	       frame_state_register(state, walk->abi->frame_pointer, &record) == EVAL_OK &&
	       walk->hook->owns_record(walk->hook, frame_state_sp(state), record);
}

/* Whether the frame is in a call, and has been left by its own frame record. */
static bool has_followed_record(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t record;

	return walk->site.is_return &&
	       frame_state_register(&walk->state, walk->abi->frame_pointer, &record) == EVAL_OK &&
	       frame_state_sp(&attempt->state) == record + 2ULL * walk->abi->word_size;
}

/* The runtime may have replaced the code there, or have put another return address in the frame. */
static bool is_vouched_for(const struct walk *walk, const struct attempt *attempt)
{
	const struct rule *rule = attempt->rule;

	if (!attempt->site.frame || rule->is_signal)
		return false;
	if (has_followed_record(walk, attempt))
		return has_known_record(walk, &walk->state) ||
		       has_known_record(walk, &attempt->state);
	return attempt->site.frame->kind == FRAME_JIT &&
	       (rule->method == FOUND_BY_CFI || rule->certainty != CERTAINTY_GUESSED) &&
	       has_known_record(walk, &attempt->state);
}

/* Within generated code, an extension may accept a return address that follows no call. */
static bool is_accepted(const struct walk *walk, struct attempt *attempt)
{
	const struct rule *rule = attempt->rule;

	if (!attempt->site.frame || attempt->site.frame->kind != FRAME_JIT ||
	    walk->site.frame->kind != FRAME_JIT ||
	    (rule->method == FOUND_BY_ANALYSIS && rule->certainty == CERTAINTY_GUESSED))
		return false;
	for_each_extension(extension, &walk->sites->extensions) {
		if (extension->accepts_caller &&
		    extension->accepts_caller(walk->space, &attempt->state))
			return true;
	}
	return false;
}

/* Whether the signal that the walk has come to was raised because @address holds no code. */
static bool is_fetch_fault(const struct walk *walk, uint64_t address)
{
	const struct abi *abi = walk->abi;

	for (size_t i = 0; i < ARRAY_SIZE(abi->signal_fault_offsets); i++) {
		uint64_t offset = abi->signal_fault_offsets[i], fault;

		if (offset &&
		    snapshot_read(walk->snapshot, frame_state_sp(&walk->state) + offset,
				  abi->word_size, &fault) == SNAPSHOT_READ &&
		    fault == address)
			return true;
	}
	return false;
}

struct error *attempt_try(struct walk *walk, const struct rule *rule, struct attempt *attempt)
{
	struct site_key key = { .method = rule->method, .is_return = !rule->is_signal };

	attempt->rule = rule;
	attempt->site = (struct site){ 0 };
	attempt->result = rule_apply(&walk->state, rule, &attempt->state);
	attempt->fault_address = walk->state.fault_address;
	if (attempt->result == EVAL_OK && !makes_progress(walk, attempt))
		attempt->result = EVAL_UNKNOWN;
	if (attempt->result != EVAL_OK)
		return NULL;
	key.address = attempt->state.registers[walk->abi->program_counter];
	key.has_record = walk->hook && key.is_return &&
			 !sites_peek(walk->sites, walk->space, key) &&
			 has_known_record(walk, &attempt->state);
	TRY(walk_find_site(walk, key, &attempt->site));
	if (rule->is_signal && !attempt->site.frame && is_fetch_fault(walk, key.address))
		TRY(sites_make_unmapped(walk->sites, walk->abi->entry_rule, &attempt->site));
	if (!attempt->site.is_plausible)
		attempt->site.is_plausible =
			is_accepted(walk, attempt) || is_vouched_for(walk, attempt);
	return NULL;
}

void attempt_commit(struct walk *walk, const struct attempt *attempt)
{
	if (walk->depth == walk->max_depth) {
		walk_end(walk, STACK_DEPTH_LIMIT);
		return;
	}
	walk->site = attempt->site;
	if (attempt->rule->frames_caller)
		walk->site.rule = walk->abi->entry_rule;
	walk->state = attempt->state;
	walk_push(walk, &walk->site, frame_state_sp(&walk->state));
	walk->state_depth = walk->depth;
}

/*
 * CFI is exact at a call. If it finds the caller by something other than the stack pointer, and
 * that is outside the snapshot, the frame has switched from a stack that was not copied.
 */
static bool leads_to_other_stack(const struct walk *walk, const struct attempt *attempt)
{
	const struct rule *rule = attempt->rule;

	if (rule->cfa.base == PLACE_COMPUTED)
		return true;
	return rule->method == FOUND_BY_CFI && walk->site.is_return &&
	       walk->site.method == FOUND_BY_CFI &&
	       !rule_rests_on(rule, walk->abi->stack_pointer) &&
	       attempt->fault_address >= MIN_STACK_ADDRESS &&
	       attempt->fault_address % walk->abi->word_size == 0;
}

static bool is_past_end_of_copy(const struct walk *walk, const struct attempt *attempt)
{
	struct snapshot_range range = walk_range_at(walk, frame_state_sp(&walk->state));
	uint64_t missed = snapshot_missed_bytes(walk->snapshot);

	return !range.size ||
	       (missed && attempt->fault_address - range.address < range.size + missed);
}

bool attempt_is_cut_off(const struct walk *walk, const struct attempt *attempt)
{
	return attempt->result == EVAL_OUTSIDE &&
	       (is_past_end_of_copy(walk, attempt) || leads_to_other_stack(walk, attempt));
}

/* Whether this stack was copied whole, and what is missing is the one that it switched from. */
static bool lacks_only_other_stack(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t sp = frame_state_sp(&walk->state);

	if (!leads_to_other_stack(walk, attempt))
		return false;
	return attempt->rule->cfa.base == PLACE_COMPUTED || !is_past_end_of_copy(walk, attempt) ||
	       (!walk_range_at(walk, sp + MAX_ABOVE_SWITCH).size &&
		attempt->fault_address - sp > MAX_USUAL_FRAME);
}

/*
 * The size of copy that would have been enough, or 0. If only another stack is missing, a larger
 * copy would not help, so this gives the least size.
 */
static uint32_t needed_bytes(const struct walk *walk, const struct attempt *attempt)
{
	if (walk->snapshot->live_bytes)
		return walk->snapshot->live_bytes;
	return lacks_only_other_stack(walk, attempt) ? walk->abi->word_size : 0;
}

bool attempt_end_if_not_copied(struct walk *walk, const struct attempt *attempt)
{
	if (attempt->rule && attempt->result == EVAL_MISSING) {
		walk_end(walk, STACK_UNREADABLE);
	} else if (attempt->rule && attempt_is_cut_off(walk, attempt)) {
		walk->result->stack.needed_bytes = needed_bytes(walk, attempt);
		walk_end(walk, STACK_TRUNCATED);
	}
	return walk->has_ended;
}

void attempt_conclude(struct walk *walk, const struct attempt *attempt, enum stack_end otherwise)
{
	if (attempt->site.is_plausible)
		attempt_commit(walk, attempt);
	else if (!attempt_end_if_not_copied(walk, attempt))
		walk_end(walk, otherwise);
}

struct error *attempt_last(struct walk *walk, const struct rule *rule, enum stack_end otherwise)
{
	struct attempt attempt;

	TRY(attempt_try(walk, rule, &attempt));
	attempt_conclude(walk, &attempt, otherwise);
	return NULL;
}
