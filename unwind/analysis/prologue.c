#include "unwind/analysis/prologue.h"

#include "unwind/analysis/entries.h"

#define MAX_STEPS 8192

/* After so many functions that do not lead to the at, it belongs to none nearby. */
#define MAX_MISSES 3

/* How far into a cold block the location may be, and how many jumps to such blocks are tried. */
#define COLD_REACH (4 * KIB)
#define COLD_STEPS 256
#define MAX_COLD_JUMPS 16

static const struct place nowhere = { .kind = PLACE_UNKNOWN };

/* Expresses @value by a register. One that survives calls is best, and the frame pointer first. */
static struct place sum_for(const struct state *state, const struct abi *abi, struct value value,
			    uint64_t usable)
{
	const uint64_t choices[] = { BIT(abi->frame_pointer), BIT(abi->stack_pointer),
				     abi->callee_saved, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		for (uint64_t left = choices[i] & usable; left; left &= left - 1) {
			unsigned number = __builtin_ctzll(left);
			struct value held = state->registers[number];

			if (value_is_related(held, value) &&
			    offset_fits(value_distance(value, held)))
				return place_sum(number, (int32_t)value_distance(value, held));
		}
	}
	return nowhere;
}

/* Whether the frame pointer points at its own saved value, rather than at some local. */
static bool keeps_frame_pointer(const struct state *state, const struct abi *abi)
{
	for (uint32_t i = 0; i < state->slot_count; i++) {
		if (value_equals(state->slots[i].content, value_of(abi->frame_pointer)))
			return value_equals(state->slots[i].address,
					    state->registers[abi->frame_pointer]);
	}
	return false;
}

/* A frame, at one point of a path from its function's entry. */
struct view {
	const struct abi *abi;
	const struct state *state;
	uint64_t usable;     /* the registers that a rule may rest on */
	struct value anchor; /* the value of the rule's CFA */
};

static struct place place_of_slot(const struct view *view, struct value address)
{
	struct place place = sum_for(view->state, view->abi, address, view->usable);

	if (value_is_related(address, view->anchor) &&
	    offset_fits(value_distance(address, view->anchor)))
		return place_at(PLACE_CFA, (int32_t)value_distance(address, view->anchor));
	return place.kind == PLACE_SUM ? place_at(place.base, place.offset) : nowhere;
}

/* Where the value is that register @number had at the entry. A slot holds it on every path. */
static struct place place_of_register(const struct view *view, unsigned number)
{
	const struct state *state = view->state;

	for (uint32_t i = 0; i < state->slot_count; i++) {
		if (value_equals(state->slots[i].content, value_of(number)) &&
		    place_of_slot(view, state->slots[i].address).kind != PLACE_UNKNOWN)
			return place_of_slot(view, state->slots[i].address);
	}
	if (value_equals(state->registers[number], value_of(number)))
		return place_sum(number, 0);
	return sum_for(state, view->abi, value_of(number), view->usable);
}

/*
 * Where there is a frame pointer, the stack pointer may have moved on other paths, as by alloca.
 * Where neither leads to the CFA, the code has kept a copy in memory or in another register.
 */
static struct place find_cfa(struct view *view)
{
	const struct abi *abi = view->abi;
	const struct state *state = view->state;
	const struct value cfa = value_of_entry_cfa(abi);
	uint64_t pointers = BIT(abi->stack_pointer) |
			    (keeps_frame_pointer(state, abi) ? BIT(abi->frame_pointer) : 0);
	struct place place = sum_for(state, abi, cfa, pointers);

	view->anchor = cfa;
	for (uint32_t i = 0; place.kind == PLACE_UNKNOWN && i < state->slot_count; i++) {
		const struct slot *slot = &state->slots[i];
		struct place address = sum_for(state, abi, slot->address, pointers);

		if (value_is_related(slot->content, cfa) && address.kind == PLACE_SUM &&
		    offset_fits(value_distance(cfa, slot->content))) {
			view->anchor = slot->content;
			place = place_at(address.base, address.offset);
		}
	}
	return place.kind == PLACE_UNKNOWN ? sum_for(state, abi, cfa, view->usable) : place;
}

bool prologue_make_rule(const struct state *state, const struct abi *abi, bool is_return,
			struct rule *rule)
{
	struct view view = { .abi = abi, .state = state };
	struct value cfa = value_of_entry_cfa(abi);

	view.usable = is_return ? abi->callee_saved | BIT(abi->stack_pointer)
				: (BIT(abi->register_count) - 1) & ~BIT(abi->program_counter);
	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->cfa = find_cfa(&view);
	rule->return_address = abi->pushed_by_call
				       ? place_of_slot(&view, value_of(abi->stack_pointer))
				       : place_of_register(&view, abi->link_register);
	if (!value_equals(view.anchor, cfa))
		rule_save(rule, abi->stack_pointer,
			  place_sum(PLACE_CFA, (int32_t)value_distance(cfa, view.anchor)));
	for (uint64_t left = abi->callee_saved; left; left &= left - 1) {
		unsigned number = __builtin_ctzll(left);
		struct place place = place_of_register(&view, number);

		if (place.kind == PLACE_UNKNOWN)
			rule->lost_registers |= BIT(number);
		else if (place.kind != PLACE_SUM || place.base != number)
			rule_save(rule, number, place);
	}
	rule_finish(rule, abi);
	/* The path has popped more than it pushed, so it did not begin at a function's entry. */
	if (rule->cfa.kind == PLACE_SUM && rule->cfa.base == abi->stack_pointer &&
	    rule->cfa.offset < abi->pushed_by_call)
		return false;
	return rule->cfa.kind != PLACE_UNKNOWN && rule->return_address.kind != PLACE_UNKNOWN;
}

/*
 * At its first call, a function has aligned the stack and saved every callee-saved register that it
 * changed. A runtime with other conventions at least begins each frame with a frame record.
 */
enum evidence prologue_judge_call(const struct path *path, const struct abi *abi)
{
	struct value sp = path_sp(path, abi), cfa = value_of_entry_cfa(abi);
	struct rule rule;

	if (!prologue_make_rule(&path->state, abi, true, &rule))
		return REFUTED;
	if (keeps_frame_pointer(&path->state, abi) && rule.cfa.base == abi->frame_pointer &&
	    rule.cfa.offset == 2 * abi->word_size)
		return CONFIRMED;
	if (rule.lost_registers && !abi->instruction_set->saves_only_link_without_return)
		return REFUTED;
	if (!value_is_related(sp, cfa))
		return CONFIRMED;
	return sp.offset < 0 && value_distance(sp, cfa) % abi->stack_alignment == 0 ? CONFIRMED
										    : REFUTED;
}

/* A function leaves with the stack as it found it. A guessed exit can refute, but not confirm. */
enum evidence prologue_judge_exit(const struct path *path, const struct abi *abi)
{
	struct value sp = path_sp(path, abi), cfa = value_of_entry_cfa(abi);

	if (path->doubt >= DOUBT_GUESS)
		return value_is_related(sp, cfa) && sp.offset > cfa.offset ? REFUTED : NO_EVIDENCE;
	if (value_is_related(sp, cfa))
		return value_equals(sp, cfa) ? CONFIRMED : REFUTED;
	return sp.origin == abi->frame_pointer || sp.origin == abi->stack_pointer ? REFUTED
										  : NO_EVIDENCE;
}

/* What came of supposing that a function begins at some address. */
struct trial {
	enum evidence evidence;
	bool has_arrived;    /* at the at, and then there is a rule */
	bool has_left_frame; /* it got there, but with an unknown stack pointer */
	bool escapes;	     /* it leaves on another stack */
	bool has_realigned;  /* it aligned the stack itself, so its call proves little */
	bool may_have_overrun;
	unsigned doubt;
};

static bool is_at(const struct paths *paths, enum paths_event event, const struct location *at)
{
	if (at->is_return)
		return event == PATHS_AT_CALL && paths->path.address == at->address;
	return event == PATHS_AT_GOAL;
}

/* Whether the stack pointer has come from some structure, as in longjmp. */
static bool has_switched_stacks(const struct path *path, const struct abi *abi)
{
	struct value sp = path_sp(path, abi);

	return (sp.loads || sp.origin >= ORIGIN_ZERO) && !keeps_frame_pointer(&path->state, abi);
}

static bool is_past_probe(const struct paths *paths, uint64_t entry, const struct location *at)
{
	return paths->loops_with_sp && paths->sp_lost_before >= entry &&
	       at->address >= paths->sp_lost_before;
}

/* Generated code need not keep to the calling convention, so its prologue is evidence enough. */
static struct trial try_entry(struct paths *paths, struct entry entry, const struct location *at,
			      struct rule *rule)
{
	const struct abi *abi = paths->reader->abi;
	const struct path *path = &paths->path;
	struct trial trial = { entry.has_prologue ? CONFIRMED : NO_EVIDENCE };
	enum paths_event event;

	paths_start(paths, entry.address, MAX_STEPS);
	paths->goal = at->address;
	while (trial.evidence != REFUTED && !(trial.evidence == CONFIRMED && trial.has_arrived) &&
	       (event = paths_next(paths)) < PATHS_EXHAUSTED) {
		if (trial.evidence == NO_EVIDENCE && event == PATHS_AT_CALL &&
		    path->doubt < DOUBT_BLIND) {
			trial.evidence = prologue_judge_call(path, abi);
			trial.has_realigned = has_switched_stacks(path, abi);
		} else if (trial.evidence == NO_EVIDENCE && event == PATHS_AT_EXIT) {
			trial.evidence = prologue_judge_exit(path, abi);
		}
		trial.escapes |= event == PATHS_AT_EXIT && has_switched_stacks(path, abi);
		if (!trial.has_arrived && is_at(paths, event, at)) {
			trial.has_arrived =
				prologue_make_rule(&path->state, abi, at->is_return, rule) &&
				(!at->is_return || entry.has_prologue ||
				 prologue_judge_call(path, abi) == CONFIRMED);
			trial.has_left_frame = !trial.has_arrived && path->doubt < DOUBT_PADDING &&
					       has_switched_stacks(path, abi);
			trial.may_have_overrun = path->may_have_overrun;
			trial.doubt = path->doubt;
		}
	}
	/* A block that ends in a computed goto looks like a leaf, whose link register is stale. */
	if (trial.evidence == NO_EVIDENCE && paths->has_lost_cases && abi->mode_bit)
		trial.has_arrived = false;
	if (trial.has_arrived && rule_rests_on(rule, abi->stack_pointer) &&
	    is_past_probe(paths, entry.address, at)) {
		trial.has_arrived = false;
		trial.has_left_frame = true;
	}
	return trial;
}

/*
 * Tries each entry before @last, until one is confirmed and leads to the location.
 *
 * A loop with no call and no exit gives no evidence. Then the furthest entry that leads there is
 * the guess, since the nearer ones are blocks of its function. An entry that aligns the stack for
 * its call may be a block too, so a function that surely branches to it is preferred.
 */
static bool derive_from_before(struct paths *paths, uint64_t last, const struct location *at,
			       struct rule *rule)
{
	struct entries entries;
	struct entry entry;
	bool has_guess = false, has_left_frame = false, is_confirmed = false;

	entries_start(&entries, paths->reader, last);
	for (int misses = 0; misses < MAX_MISSES && entries_next(&entries, &entry);) {
		struct rule found;
		struct trial trial = try_entry(paths, entry, at, &found);

		/* This is the return from a call on another stack, and not a function. */
		if (trial.evidence == REFUTED ||
		    (trial.evidence == NO_EVIDENCE && trial.escapes && entry.follows_call))
			continue;
		has_left_frame |= trial.has_left_frame && !entry.follows_call && !misses;
		if (!trial.has_arrived || (has_guess && trial.may_have_overrun) ||
		    (is_confirmed &&
		     (trial.evidence != CONFIRMED || trial.doubt >= DOUBT_PADDING))) {
			misses += trial.evidence == CONFIRMED;
			continue;
		}
		*rule = found;
		has_guess = true;
		if (trial.evidence != CONFIRMED)
			continue;
		rule->certainty = trial.doubt < DOUBT_GUESS ? CERTAINTY_LIKELY : CERTAINTY_GUESSED;
		if (!trial.has_realigned || (entry.follows_call && !is_confirmed))
			break;
		is_confirmed = true;
	}
	return has_guess || (has_left_frame && rule_make_dead_end(rule, FOUND_BY_ANALYSIS));
}

/* A function may begin with no-ops, but no entry is looked for in what could be padding. */
static struct location skip_no_ops(struct code_reader *reader, struct location at)
{
	struct instruction instruction;

	while (!at.is_return && code_reader_decode(reader, at.address, &instruction) &&
	       instruction.is_padding && instruction.flow == FLOW_NEXT)
		at.address += instruction.size;
	return at;
}

bool prologue_derive(struct paths *paths, const struct location *at, struct rule *rule)
{
	const struct location next = skip_no_ops(paths->reader, *at);

	return derive_from_before(paths, next.address - next.is_return, &next, rule);
}

static bool leads_to(struct paths *paths, uint64_t address, const struct location *at)
{
	enum paths_event event;

	paths_start(paths, address, COLD_STEPS);
	paths->goal = at->address;
	while ((event = paths_next(paths)) < PATHS_EXHAUSTED) {
		if (is_at(paths, event, at))
			return !paths->path.may_have_overrun;
	}
	return false;
}

bool prologue_derive_cold(struct paths *paths, const struct location *at, struct rule *rule)
{
	uint64_t address = at->address - at->is_return;
	struct jumps *jumps = &paths->reader->facts->jumps;
	size_t rank;

	if (!paths->reader->code->image ||
	    !code_reader_allocated(
		    paths->reader,
		    jumps_scan(jumps, paths->reader->abi->instruction_set, paths->reader->code)))
		return false;
	rank = vector_rank(&jumps->sorted, address);
	for (size_t tried = 0; tried < MIN(rank, MAX_COLD_JUMPS); tried++) {
		const struct jump jump = jumps->sorted.items[rank - 1 - tried];

		if (address - jump.target > COLD_REACH)
			break;
		if (leads_to(paths, jump.target, at) &&
		    derive_from_before(paths, jump.source, at, rule) &&
		    rule->certainty > CERTAINTY_GUESSED)
			return true;
	}
	return false;
}
