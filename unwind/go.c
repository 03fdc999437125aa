/* The facts are from proc.go, stack.go and runtime2.go in Go's runtime. */
#include "unwind/go.h"

#include "core/text.h"

/* A snapshot has this much of the g of a goroutine that waits for the system stack. */
#define G_SIZE 112
#define G_STACK_HIGH 8
#define G_SCHED 56

/* The top of a goroutine's stack is a multiple of this. */
#define STACK_UNIT 2048

/* The functions that switch stacks are all smaller. */
#define MAX_SCANNED_BYTES KIB

/* Assembly's names have a suffix in a symbol table, but none here. */
bool go_is_runtime(const struct go_frame *frame, const char *name)
{
	return text_starts_with(frame->function.name, "runtime.") &&
	       strcmp(frame->function.name + strlen("runtime."), name) == 0;
}

bool go_is_gogo(const struct go_frame *frame)
{
	return strcmp(frame->function.name, "gogo") == 0;
}

unsigned go_count_before(const struct go_frame *frame, struct go_pattern pattern, unsigned stride)
{
	uint64_t end = MIN(frame->address, frame->function.start + MAX_SCANNED_BYTES);
	unsigned count = 0;

	for (uint64_t address = frame->function.start; address < end; address += stride) {
		uint32_t word = 0;

		image_read(frame->image, address, &word, sizeof(word));
		count += (word & pattern.mask) == pattern.form;
	}
	return count;
}

/* The return address is not read from the stack: a new stack has a stale word in its place. */
void go_resume_goroutine(struct rule *rule)
{
	rule->resumes_goroutine = true;
	rule->lost_registers = UINT64_MAX;
	rule->cfa = place_at(PLACE_GO_SCHED, GO_SCHED_SP);
	rule->return_address = place_at(PLACE_GO_SCHED, GO_SCHED_PC);
}

/* A preempted goroutine goes back to the scheduler in these, and the thread may take another. */
static bool releases_goroutine(const struct go_frame *frame)
{
	return go_is_runtime(frame, "goschedImpl") || go_is_runtime(frame, "preemptPark") ||
	       go_is_runtime(frame, "schedule");
}

static void make_rule(const struct go_frame *frame, const struct abi *abi, struct rule *rule)
{
	rule_init(rule, FOUND_BY_CFI);
	/* sigtramp is marked as a top frame, but a signal's frame is above it. */
	rule->is_root =
		(frame->function.flags & PCLNTAB_TOP_FRAME) && !go_is_runtime(frame, "sigtramp");
	rule->is_planted = go_is_runtime(frame, "goexit");
	if (rule->is_root)
		return;
	rule->is_root_in_child = go_is_runtime(frame, "clone");
	rule->releases_goroutine = releases_goroutine(frame);
	/* A signal handler plants a call of these at whatever instruction it has interrupted. */
	rule->is_signal = go_is_runtime(frame, "asyncPreempt") || go_is_runtime(frame, "sigpanic");
	rule->lost_registers = abi->callee_saved & ~BIT(abi->frame_pointer);
	if (abi->arch == ARCH_ARM64)
		go_make_arm64_rule(frame, rule);
	else
		go_make_x86_64_rule(frame, rule);
	rule_finish(rule, abi);
}

struct error *go_compile(struct image *image, const struct abi *abi, uint64_t address,
			 bool is_return, struct rule *rule, bool *found)
{
	struct go_frame frame = { .image = image, .address = address, .is_return = is_return };
	const struct pclntab *table;

	TRY(pclntab_open(image, &table));
	/* Code analysis knows a signal trampoline, whatever its name. */
	*found = table && pclntab_find(table, address - is_return, &frame.function) &&
		 pclntab_stack_delta(table, &frame.function, address - is_return, &frame.size) &&
		 !text_starts_with(frame.function.name, "runtime.sigreturn");
	if (*found)
		make_rule(&frame, abi, rule);
	return NULL;
}

static const struct snapshot_range *range_at(const struct snapshot *snapshot, uint64_t address)
{
	for (uint32_t i = 0; i < snapshot->range_count; i++) {
		if (address - snapshot->ranges[i].address < snapshot->ranges[i].size)
			return &snapshot->ranges[i];
	}
	return NULL;
}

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
	enum eval_result result = load_from_g(state, G_SCHED + GO_SCHED_SP, &g, sp);

	*sched = g + G_SCHED;
	if (result != EVAL_OK ||
	    range_at(snapshot, *sp) == &snapshot->ranges[snapshot->range_count - 1])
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
	*home = range_at(state->snapshot, rbp);
	return *home ? EVAL_OK : miss(state, rbp);
}

/* Where asmcgocall keeps a g, and a depth in its stack, while it calls C. */
struct cgo_slots {
	uint8_t g, depth;
};

/* In a callback the snapshot has no g, and the goroutine's stack comes before the system stack. */
static enum eval_result find_top(struct frame_state *state, uint64_t g, uint64_t *top)
{
	const struct snapshot_range *system = range_at(state->snapshot, frame_state_sp(state));
	const struct snapshot_range *home = NULL;

	if (frame_state_load(state, g + G_STACK_HIGH, state->abi->word_size, top) == EVAL_OK)
		return EVAL_OK;
	if (find_home(state, &home) != EVAL_OK || home == system)
		home = system && system != state->snapshot->ranges ? system - 1 : NULL;
	*top = home ? home->address + home->size : 0;
	return home && *top % STACK_UNIT == 0 ? EVAL_OK : miss(state, g);
}

/* C may call back into Go, which may move the goroutine's stack: so a depth in it is saved. */
static enum eval_result leave_cgo_call(struct frame_state *state, struct cgo_slots slots,
				       uint64_t *value)
{
	uint64_t sp = frame_state_sp(state), g, top;
	enum eval_result result = frame_state_load(state, sp + slots.g, state->abi->word_size, &g);

	if (result == EVAL_OK)
		result = frame_state_load(state, sp + slots.depth, state->abi->word_size, value);
	/* Without a g there was no switch, and the stack pointer itself is saved. */
	if (result != EVAL_OK || !g)
		return result;
	result = find_top(state, g, &top);
	*value = top - *value;
	return result;
}

/* The copy of a goroutine that waits for the system stack starts at its saved stack pointer. */
static enum eval_result leave_system_stack(struct frame_state *state, uint64_t *value)
{
	const struct snapshot_range *home = NULL;
	enum eval_result result = find_home(state, &home);
	uint64_t sched;

	*value = frame_state_sp(state);
	if ((home && home == range_at(state->snapshot, *value)) ||
	    find_sched(state, &sched, value) == EVAL_OK)
		return EVAL_OK;
	if (home)
		*value = home->address;
	return result;
}

enum eval_result go_evaluate(struct frame_state *state, uint8_t base, uint64_t *value)
{
	uint64_t sp;

	if (base == PLACE_GO_SCHED)
		return find_sched(state, value, &sp);
	if (base == PLACE_GO_SWITCH)
		return leave_system_stack(state, value);
	if (state->abi->arch == ARCH_ARM64)
		return leave_cgo_call(state, (struct cgo_slots){ .g = 0, .depth = 8 }, value);
	if (base == PLACE_GO_PACKED_CGO_CALL)
		return leave_cgo_call(state, (struct cgo_slots){ .g = 8, .depth = 0 }, value);
	return leave_cgo_call(state, (struct cgo_slots){ .g = 48, .depth = 40 }, value);
}
