#include "unwind/step.h"

#include "unwind/frame_record.h"

/* A frame pointer that is further up the stack than this is not examined, and not believed. */
#define MAX_GUESSED_FRAME (16 * KIB)

/* What came of trying a rule. */
struct attempt {
	const struct rule *rule; /* NULL if there was none to try */
	enum machine_result result;
	uint64_t fault_address;
	struct machine machine; /* in the caller, if the result is good... */
	struct site site;	/* ...and where that is */
};

static uint64_t sp_of(const struct machine *machine)
{
	return machine->registers[machine->abi->stack_pointer];
}

/* These steps cannot fail: the fast path has read what they need. */
static void catch_up(struct walk *walk)
{
	for (; walk->machine_depth < walk->depth; walk->machine_depth++) {
		struct machine callee = walk->machine;

		machine_step(&callee, walk->rules[walk->machine_depth - 1], &walk->machine);
	}
}

static bool is_root(const struct walk *walk, const struct rule *rule)
{
	uint64_t result;

	return rule->is_root || (rule->is_root_in_child &&
				 machine_register(&walk->machine, walk->abi->result_register,
						  &result) == MACHINE_OK &&
				 result == 0);
}

/* A caller's frame is above its callee's, unless a signal or a switch of stacks came between. */
static bool makes_progress(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t from = sp_of(&walk->machine), to = sp_of(&attempt->machine);

	if (to > from || attempt->rule->is_signal || (to == from && !walk->site.is_return))
		return true;
	return walk_range_at(walk, to).address != walk_range_at(walk, from).address;
}

/*
 * HotSpot's interpreter pushes a return address and jumps. Such an address in generated code is
 * believed if the frame pointer there leads to a record further up, with an address of code.
 */
static bool returns_to_interpreter(const struct walk *walk, struct attempt *attempt)
{
	struct machine *caller = &attempt->machine;
	uint64_t record, address;

	if (!attempt->site.frame || attempt->site.frame->kind != FRAME_JIT ||
	    walk->site.frame->kind != FRAME_JIT ||
	    (attempt->rule->method == FOUND_BY_ANALYSIS &&
	     attempt->rule->certainty == CERTAINTY_GUESSED))
		return false;
	return machine_register(caller, walk->abi->frame_pointer, &record) == MACHINE_OK &&
	       record >= sp_of(caller) &&
	       machine_load(caller, record + sizeof(record), sizeof(address), &address) ==
		       MACHINE_OK &&
	       space_find(walk->space, address & caller->code_mask);
}

static struct error *try_rule(struct walk *walk, const struct rule *rule, struct attempt *attempt)
{
	struct site_key key = { .method = rule->method, .is_return = !rule->is_signal };

	attempt->rule = rule;
	attempt->site = (struct site){ 0 };
	attempt->result = machine_step(&walk->machine, rule, &attempt->machine);
	attempt->fault_address = walk->machine.fault_address;
	if (attempt->result == MACHINE_OK && !makes_progress(walk, attempt))
		attempt->result = MACHINE_UNKNOWN;
	if (attempt->result != MACHINE_OK)
		return NULL;
	key.address = attempt->machine.registers[walk->abi->program_counter];
	TRY(walk_find_site(walk, key, &attempt->site));
	if (!attempt->site.is_credible)
		attempt->site.is_credible = returns_to_interpreter(walk, attempt);
	return NULL;
}

static void commit(struct walk *walk, const struct attempt *attempt)
{
	if (walk->depth == walk->max_depth) {
		walk_end(walk, STACK_DEPTH_LIMIT);
		return;
	}
	walk->site = attempt->site;
	if (attempt->rule->frames_caller)
		walk->site.rule = walk->abi->entry_rule;
	walk->machine = attempt->machine;
	walk_push(walk, &walk->site, sp_of(&walk->machine));
	walk->machine_depth = walk->depth;
}

/*
 * If this function keeps no frame pointer, the register is some caller's, and following it skips
 * the frames in between. Each of those would have left a return address on the way.
 */
static struct error *may_skip_frames(struct walk *walk, const struct attempt *attempt,
				     bool *may_skip)
{
	uint64_t record = walk->machine.registers[walk->abi->frame_pointer] & ~walk->abi->tag_bits;
	uint64_t address = sp_of(&walk->machine), word;

	*may_skip = record - address > MAX_GUESSED_FRAME;
	for (; !*may_skip && address < record; address += sizeof(word)) {
		if (snapshot_read(walk->snapshot, address, sizeof(word), &word) == SNAPSHOT_READ)
			TRY(sites_may_return_to(walk->sites, walk->abi, walk->space,
						word & walk->machine.code_mask, may_skip));
	}
	return NULL;
}

/* Whether a rule missed stack that was not copied, rather than at a wild address. */
static bool is_cut_off(const struct walk *walk, const struct attempt *attempt)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct snapshot_range range = walk_range_at(walk, sp_of(&walk->machine));
	uint64_t copied = 0, missed = SNAPSHOT_MAX_BYTES;

	if (attempt->result != MACHINE_OUTSIDE)
		return false;
	if (!range.size)
		return true;
	for (uint32_t i = 0; i < snapshot->range_count; i++)
		copied += snapshot->ranges[i].size;
	if (snapshot->live_bytes)
		missed = snapshot->live_bytes - MIN(copied, snapshot->live_bytes);
	return missed && attempt->fault_address - range.address < range.size + missed;
}

/* Ends the walk if what @attempt needed is not in the snapshot. */
static bool end_if_not_copied(struct walk *walk, const struct attempt *attempt)
{
	if (attempt->rule && attempt->result == MACHINE_MISSING) {
		walk_end(walk, STACK_UNREADABLE);
	} else if (attempt->rule && is_cut_off(walk, attempt)) {
		walk->result->stack.needed_bytes = walk->snapshot->live_bytes;
		walk_end(walk, STACK_TRUNCATED);
	}
	return walk->has_ended;
}

/*
 * The attempt that has found where the return address is, though that follows no call; or NULL.
 * Generated code bends the calling convention too often for its analysis to stand alone.
 */
static const struct attempt *find_trusted(const struct walk *walk, const struct attempt *cfi,
					  const struct attempt *analysis)
{
	bool has_cfi = cfi->rule && cfi->result == MACHINE_OK;

	if (!analysis->rule || analysis->rule->certainty == CERTAINTY_GUESSED)
		return has_cfi && !(walk->site.is_return && rule_is_frameless(cfi->rule, walk->abi))
			       ? cfi
			       : NULL;
	if (analysis->result != MACHINE_OK)
		return NULL;
	if (has_cfi && sp_of(&cfi->machine) == sp_of(&analysis->machine))
		return cfi;
	if (walk->site.frame->kind == FRAME_USER &&
	    (analysis->rule->certainty == CERTAINTY_PROVEN ||
	     sp_of(&analysis->machine) % ABI_STACK_ALIGNMENT == 0))
		return analysis;
	return NULL;
}

/*
 * Whoever makes a fibre plants the address that its function would return to: zero, or the start
 * of some code. An address within a function is from a call that was made by hand.
 */
static struct error *follow_planted(struct walk *walk, struct attempt attempt)
{
	const struct site_key key = { attempt.site.address, attempt.rule->method };
	const struct rule *rule;
	struct site start;

	if (!key.address) {
		walk_end(walk, STACK_ROOT);
		return NULL;
	}
	TRY(walk_find_site(walk, key, &start));
	if (!start.frame || start.frame->kind != FRAME_USER || !start.rule)
		return NULL;
	rule = start.rule;
	if (rule->is_root || rule->method == FOUND_BY_FRAME_POINTER ||
	    rule_is_frameless(rule, walk->abi)) {
		attempt.site = start;
		commit(walk, &attempt);
		if (!walk->has_ended)
			walk_end(walk, STACK_ROOT);
	}
	return NULL;
}

static struct error *try_frame_pointer(struct walk *walk, const struct rule *rule,
				       struct attempt *attempt)
{
	bool may_skip = false;

	TRY(try_rule(walk, rule, attempt));
	if (attempt->site.is_credible && rule->certainty == CERTAINTY_GUESSED)
		TRY(may_skip_frames(walk, attempt, &may_skip));
	if (attempt->site.is_credible && !walk->abi->pushed_by_call) {
		may_skip |= frame_record_may_skip_link(walk, &attempt->machine);
		frame_record_settle(&attempt->machine, attempt->site.rule);
	}
	if (may_skip)
		attempt->site.is_credible = false;
	return NULL;
}

/* CFI and analysis have led to no caller. What is left is a fibre's end or the frame pointer. */
static struct error *fall_back(struct walk *walk, const struct attempt *cfi,
			       const struct attempt *analysis, const struct rule *frame_pointer)
{
	const struct attempt *trusted = find_trusted(walk, cfi, analysis);
	bool is_guess = analysis->rule && analysis->rule->certainty == CERTAINTY_GUESSED;
	struct attempt last;

	if (trusted)
		TRY(follow_planted(walk, *trusted));
	if (walk->has_ended || (!trusted && (end_if_not_copied(walk, cfi) ||
					     (!is_guess && end_if_not_copied(walk, analysis)))))
		return NULL;
	if (trusted == cfi && cfi->site.frame) {
		commit(walk, cfi);
		return NULL;
	}
	TRY(try_frame_pointer(walk, frame_pointer, &last));
	if (last.site.is_credible) {
		commit(walk, &last);
	} else if (trusted && !trusted->site.frame) {
		walk->result->unmapped_address = trusted->site.address;
		walk_end(walk, STACK_NO_MODULE);
	} else if (!end_if_not_copied(walk, &last)) {
		walk_end(walk, STACK_NO_RULE);
	}
	return NULL;
}

static struct place place_in_frame(const struct way_out *way, uint64_t address)
{
	return place_at(PLACE_CFA, (int32_t)(address - way->caller_stack_pointer));
}

static void make_rule(const struct walk *walk, const struct way_out *way, struct rule *rule)
{
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->cfa = place_sum(walk->abi->stack_pointer,
			      (int32_t)(way->caller_stack_pointer - sp_of(&walk->machine)));
	rule->return_address = way->return_address_place
				       ? place_in_frame(way, way->return_address_place)
				       : place_sum(walk->abi->link_register, 0);
	for (unsigned number = 0; number < ARCH_REGISTER_COUNT; number++) {
		if (way->places[number])
			rule_save(rule, number, place_in_frame(way, way->places[number]));
	}
}

/* Takes a step or ends the walk, unless the guide has no view of the frame. */
static struct error *follow_guide(struct walk *walk, bool *has_view)
{
	const struct guided_frame frame = { walk->site.frame, walk->site.address,
					    walk->machine.known, walk->machine.registers };

	for (unsigned count = 0; !walk->has_ended; count++) {
		struct way_out way = { 0 };
		enum guidance guidance = walk->guide->leave(walk->guide, &frame, count, &way);
		struct attempt attempt;
		struct rule rule;

		*has_view = guidance != GUIDE_HAS_NO_VIEW;
		if (guidance == GUIDE_GIVES_UP)
			walk_end(walk, STACK_NO_RULE);
		if (guidance != GUIDE_PROPOSES)
			break;
		make_rule(walk, &way, &rule);
		TRY(try_rule(walk, &rule, &attempt));
		if (attempt.site.is_credible) {
			commit(walk, &attempt);
			break;
		}
		end_if_not_copied(walk, &attempt);
	}
	return NULL;
}

struct error *step_take(struct walk *walk)
{
	const struct site_key key = { walk->site.address, walk->site.method, walk->site.is_return };
	const struct rule *rule = walk->site.rule;
	struct attempt cfi, analysis;

	if (!rule || rule->is_root) {
		walk_end(walk, rule ? STACK_ROOT : STACK_NO_MODULE);
		return NULL;
	}
	catch_up(walk);
	if (walk->guide) {
		bool has_view = false;

		TRY(follow_guide(walk, &has_view));
		if (has_view)
			return NULL;
	}
	cfi.rule = analysis.rule = NULL;
	while (rule->method != FOUND_BY_FRAME_POINTER) {
		struct attempt *attempt = rule->method == FOUND_BY_CFI ? &cfi : &analysis;

		if (is_root(walk, rule)) {
			walk_end(walk, STACK_ROOT);
			return NULL;
		}
		TRY(try_rule(walk, rule, attempt));
		if (attempt->site.is_credible) {
			commit(walk, attempt);
			return NULL;
		}
		/* A copy of a fixed size often ends early, which is no reason to doubt a caller's
		 * CFI. */
		if (attempt == &cfi && walk->site.is_return && !walk->snapshot->live_bytes &&
		    rule->is_simple && end_if_not_copied(walk, attempt))
			return NULL;
		TRY(sites_next_rule(walk->sites, walk->abi, walk->space, key, &rule));
	}
	return fall_back(walk, &cfi, &analysis, rule);
}
