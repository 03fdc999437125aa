#include "unwind/attempt.h"

/* A caller's frame is above its callee's, unless a signal or a switch of stacks came between. */
static bool makes_progress(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t from = machine_sp(&walk->machine), to = machine_sp(&attempt->machine);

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
	       record >= machine_sp(caller) &&
	       machine_load(caller, record + sizeof(record), sizeof(address), &address) ==
		       MACHINE_OK &&
	       space_find(walk->space, address & caller->code_mask);
}

/* Whether the signal that the walk has come to was raised because @address holds no code. */
static bool is_fetch_fault(const struct walk *walk, uint64_t address)
{
	uint64_t fault;

	return snapshot_read(walk->snapshot,
			     machine_sp(&walk->machine) + walk->abi->signal_fault_offset,
			     sizeof(fault), &fault) == SNAPSHOT_READ &&
	       fault == address;
}

struct error *attempt_try(struct walk *walk, const struct rule *rule, struct attempt *attempt)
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
	if (rule->is_signal && !attempt->site.frame && is_fetch_fault(walk, key.address))
		TRY(sites_make_unmapped(walk->sites, walk->abi->entry_rule, &attempt->site));
	if (!attempt->site.is_credible)
		attempt->site.is_credible = returns_to_interpreter(walk, attempt);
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
	walk->machine = attempt->machine;
	walk_push(walk, &walk->site, machine_sp(&walk->machine));
	walk->machine_depth = walk->depth;
}

bool attempt_is_cut_off(const struct walk *walk, const struct attempt *attempt)
{
	struct snapshot_range range = walk_range_at(walk, machine_sp(&walk->machine));
	uint64_t missed = snapshot_missed_bytes(walk->snapshot);

	if (attempt->result != MACHINE_OUTSIDE)
		return false;
	return !range.size ||
	       (missed && attempt->fault_address - range.address < range.size + missed);
}

bool attempt_end_if_not_copied(struct walk *walk, const struct attempt *attempt)
{
	if (attempt->rule && attempt->result == MACHINE_MISSING) {
		walk_end(walk, STACK_UNREADABLE);
	} else if (attempt->rule && attempt_is_cut_off(walk, attempt)) {
		walk->result->stack.needed_bytes = walk->snapshot->live_bytes;
		walk_end(walk, STACK_TRUNCATED);
	}
	return walk->has_ended;
}
