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

static enum machine_result miss(struct machine *machine, uint64_t address)
{
	machine->fault_address = address;
	return MACHINE_OUTSIDE;
}

/* The g is the range that comes just before its goroutine's stack, which is the last. */
static enum machine_result load_from_g(struct machine *machine, uint32_t offset, uint64_t *g,
				       uint64_t *value)
{
	const struct snapshot *snapshot = machine->snapshot;

	if (snapshot->range_count < 3 || snapshot->ranges[snapshot->range_count - 2].size != G_SIZE)
		return miss(machine, 0);
	*g = snapshot->ranges[snapshot->range_count - 2].address;
	return machine_load(machine, *g + offset, ABI_WORD, value);
}

/* For a few instructions of copystack, the g has the new stack but the old stack pointer. */
static enum machine_result find_sched(struct machine *machine, uint64_t *sched, uint64_t *sp)
{
	const struct snapshot *snapshot = machine->snapshot;
	uint64_t g = 0;
	enum machine_result result = load_from_g(machine, G_SCHED + GO_SCHED_SP, &g, sp);

	*sched = g + G_SCHED;
	if (result != MACHINE_OK ||
	    range_at(snapshot, *sp) == &snapshot->ranges[snapshot->range_count - 1])
		return result;
	return *sp ? miss(machine, *sp) : MACHINE_UNKNOWN;
}

/* On x86-64 the frame pointer stays on the goroutine's stack, so the g is not needed. */
static enum machine_result find_home(struct machine *machine, const struct snapshot_range **home)
{
	uint64_t rbp;

	if (machine->abi->arch != ARCH_X86_64)
		return miss(machine, 0);
	if (machine_register(machine, X86_64_RBP, &rbp) != MACHINE_OK)
		return MACHINE_UNKNOWN;
	*home = range_at(machine->snapshot, rbp);
	return *home ? MACHINE_OK : miss(machine, rbp);
}

/* Where asmcgocall keeps a g, and a depth in its stack, while it calls C. */
struct cgo_slots {
	uint8_t g, depth;
};

/* In a callback the snapshot has no g, and the goroutine's stack comes before the system stack. */
static enum machine_result find_top(struct machine *machine, uint64_t g, uint64_t *top)
{
	const struct snapshot_range *system = range_at(machine->snapshot, machine_sp(machine));
	const struct snapshot_range *home = NULL;

	if (machine_load(machine, g + G_STACK_HIGH, ABI_WORD, top) == MACHINE_OK)
		return MACHINE_OK;
	if (find_home(machine, &home) != MACHINE_OK || home == system)
		home = system && system != machine->snapshot->ranges ? system - 1 : NULL;
	*top = home ? home->address + home->size : 0;
	return home && *top % STACK_UNIT == 0 ? MACHINE_OK : miss(machine, g);
}

/* C may call back into Go, which may move the goroutine's stack: so a depth in it is saved. */
static enum machine_result leave_cgo_call(struct machine *machine, struct cgo_slots slots,
					  uint64_t *value)
{
	uint64_t sp = machine_sp(machine), g, top;
	enum machine_result result = machine_load(machine, sp + slots.g, ABI_WORD, &g);

	if (result == MACHINE_OK)
		result = machine_load(machine, sp + slots.depth, ABI_WORD, value);
	/* Without a g there was no switch, and the stack pointer itself is saved. */
	if (result != MACHINE_OK || !g)
		return result;
	result = find_top(machine, g, &top);
	*value = top - *value;
	return result;
}

/* The copy of a goroutine that waits for the system stack starts at its saved stack pointer. */
static enum machine_result leave_system_stack(struct machine *machine, uint64_t *value)
{
	const struct snapshot_range *home = NULL;
	enum machine_result result = find_home(machine, &home);
	uint64_t sched;

	*value = machine_sp(machine);
	if ((home && home == range_at(machine->snapshot, *value)) ||
	    find_sched(machine, &sched, value) == MACHINE_OK)
		return MACHINE_OK;
	if (home)
		*value = home->address;
	return result;
}

enum machine_result go_evaluate(struct machine *machine, uint8_t base, uint64_t *value)
{
	uint64_t sp;

	if (base == PLACE_GO_SCHED)
		return find_sched(machine, value, &sp);
	if (base == PLACE_GO_SWITCH)
		return leave_system_stack(machine, value);
	if (machine->abi->arch == ARCH_ARM64)
		return leave_cgo_call(machine, (struct cgo_slots){ .g = 0, .depth = 8 }, value);
	if (base == PLACE_GO_PACKED_CGO_CALL)
		return leave_cgo_call(machine, (struct cgo_slots){ .g = 8, .depth = 0 }, value);
	return leave_cgo_call(machine, (struct cgo_slots){ .g = 48, .depth = 40 }, value);
}
