/*
 * Finds a goroutine's stack from the system stack, on which Go runs its scheduler and calls C. A g
 * is the runtime's struct for a goroutine. Its member sched has the registers while that waits.
 * The facts are from proc.go, stack.go and runtime2.go in Go's runtime.
 */
#include "runtimes/go/go.h"

/* A snapshot has this much of the g of a goroutine that waits for the system stack. */
#define G_SIZE 112
#define G_STACK_HIGH 8
#define G_SCHED 56
#define SCHED_SP 0
#define SCHED_PC 8

/* The top of a goroutine's stack is a multiple of this. */
#define STACK_UNIT 2048

static enum eval_result miss(struct frame_state *state, uint64_t address)
{
	state->fault_address = address;
	return EVAL_OUTSIDE;
}

/* The g is the range that comes just before its goroutine's stack, which is the last. */
static enum eval_result load_from_g(struct frame_state *state, uint32_t offset, uint64_t *g,
				    uint64_t *value)
{
	const struct snapshot *snapshot = state->snapshot;

	if (snapshot->range_count < 3 || snapshot->ranges[snapshot->range_count - 2].size != G_SIZE)
		return miss(state, 0);
	*g = snapshot->ranges[snapshot->range_count - 2].address;
	return frame_state_load(state, *g + offset, state->abi->word_size, value);
}

/* For a few instructions of copystack, the g has the new stack but the old stack pointer. */
static enum eval_result find_sched(struct frame_state *state, uint64_t *sched, uint64_t *sp)
{
	const struct snapshot *snapshot = state->snapshot;
	uint64_t g = 0;
	enum eval_result result = load_from_g(state, G_SCHED + SCHED_SP, &g, sp);

	*sched = g + G_SCHED;
	if (result != EVAL_OK ||
	    snapshot_range_at(snapshot, *sp) == &snapshot->ranges[snapshot->range_count - 1])
		return result;
	return *sp ? miss(state, *sp) : EVAL_UNKNOWN;
}

/* On x86-64 the frame pointer stays on the goroutine's stack, so the g is not needed. */
static enum eval_result find_home(struct frame_state *state, const struct snapshot_range **home)
{
	uint64_t rbp;

	if (state->abi->arch != ARCH_X86_64)
		return miss(state, 0);
	if (frame_state_register(state, X86_64_RBP, &rbp) != EVAL_OK)
		return EVAL_UNKNOWN;
	*home = snapshot_range_at(state->snapshot, rbp);
	return *home ? EVAL_OK : miss(state, rbp);
}

/* In a callback the snapshot has no g, and the goroutine's stack comes before the system stack. */
static enum eval_result find_top(struct frame_state *state, uint64_t g, uint64_t *top)
{
	const struct snapshot_range *system =
		snapshot_range_at(state->snapshot, frame_state_sp(state));
	const struct snapshot_range *home = NULL;

	if (frame_state_load(state, g + G_STACK_HIGH, state->abi->word_size, top) == EVAL_OK)
		return EVAL_OK;
	if (find_home(state, &home) != EVAL_OK || home == system)
		home = system && system != state->snapshot->ranges ? system - 1 : NULL;
	*top = home ? home->address + home->size : 0;
	return home && *top % STACK_UNIT == 0 ? EVAL_OK : miss(state, g);
}

/* C may call back into Go, which may move the goroutine's stack: so a depth in it is saved. */
enum eval_result go_leave_cgo_call(struct frame_state *state, unsigned g_offset,
				   unsigned depth_offset, uint64_t *value)
{
	uint64_t sp = frame_state_sp(state), g, top;
	enum eval_result result = frame_state_load(state, sp + g_offset, state->abi->word_size, &g);

	if (result == EVAL_OK)
		result = frame_state_load(state, sp + depth_offset, state->abi->word_size, value);
	/* Without a g there was no switch, and the stack pointer itself is saved. */
	if (result != EVAL_OK || !g)
		return result;
	result = find_top(state, g, &top);
	*value = top - *value;
	return result;
}

/* The copy of a goroutine that waits for the system stack starts at its saved stack pointer. */
enum eval_result go_leave_system_stack(struct frame_state *state, uint64_t *value)
{
	const struct snapshot_range *home = NULL;
	enum eval_result result = find_home(state, &home);
	uint64_t sched;

	*value = frame_state_sp(state);
	if ((home && home == snapshot_range_at(state->snapshot, *value)) ||
	    find_sched(state, &sched, value) == EVAL_OK)
		return EVAL_OK;
	if (home)
		*value = home->address;
	return result;
}

static enum eval_result compute_sched(struct frame_state *state, uint64_t *value)
{
	uint64_t sp;

	return find_sched(state, value, &sp);
}

struct place go_place_in_sched(int32_t offset)
{
	return (struct place){ PLACE_AT, PLACE_COMPUTED, .offset = offset,
			       .compute = compute_sched };
}

/* The return address is not read from the stack: a new stack has a stale word in its place. */
void go_resume_goroutine(struct rule *rule)
{
	rule->resumes_coroutine = true;
	rule->lost_registers = UINT64_MAX;
	rule->cfa = go_place_in_sched(SCHED_SP);
	rule->return_address = go_place_in_sched(SCHED_PC);
}
