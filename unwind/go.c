/* The facts are from asm_amd64.s and sys_linux_amd64.s in Go's runtime, and its ABI document. */
#include "unwind/go.h"

#include "core/text.h"
#include "modules/pclntab.h"

/* Before Go 1.21, asmcgocall keeps these on the system stack while it calls C. */
#define CGO_SAVED_DEPTH 40
#define CGO_SAVED_G 48

/* The top of a goroutine's stack is a multiple of this. */
#define STACK_UNIT 2048

struct go_frame {
	struct pclntab_function function;
	int32_t size;
	bool is_return;
	uint8_t before[2]; /* the code on either side of the address */
	uint8_t after[8];
};

/* Assembly's names have a suffix in a symbol table, but none here. */
static bool is_runtime(const struct go_frame *frame, const char *name)
{
	return text_starts_with(frame->function.name, "runtime.") &&
	       strcmp(frame->function.name + strlen("runtime."), name) == 0;
}

#define IS_AT(frame, code) (memcmp((frame)->after, code, sizeof(code) - 1) == 0)

/* mov %rbp, N(%rsp) */
static bool is_about_to_save_rbp(const struct go_frame *frame)
{
	return IS_AT(frame, "\x48\x89\x6c\x24") || IS_AT(frame, "\x48\x89\xac\x24");
}

/* In a prologue, lea N(%rsp), %rbp or mov %rsp, %rbp; in an epilogue, add $N, %rsp and ret. */
static bool has_own_rbp(const struct go_frame *frame)
{
	return frame->size && !is_about_to_save_rbp(frame) && !IS_AT(frame, "\x48\x8d\x6c\x24") &&
	       !IS_AT(frame, "\x48\x89\xe5") &&
	       !(IS_AT(frame, "\x48\x83\xc4") && frame->after[4] == 0xc3);
}

/*
 * sigtramp is marked as a top frame, but a signal's frame is above it. mcall and morestack leave a
 * goroutine for good: it may be moved or run elsewhere while their callees are at work.
 */
static bool is_root(const struct go_frame *frame)
{
	if (frame->function.flags & PCLNTAB_TOP_FRAME)
		return !is_runtime(frame, "sigtramp");
	return is_runtime(frame, "mcall") || is_runtime(frame, "morestack");
}

/* A function that switches stacks leaves rbp behind: at its own frame, or else at its caller's. */
static struct place find_cfa(const struct go_frame *frame)
{
	bool is_in_c =
		frame->is_return && memcmp(frame->before, "\xff\xd0", 2) == 0; /* call *%rax */

	if (frame->function.flags & PCLNTAB_WRITES_SP) {
		if (has_own_rbp(frame))
			return place_sum(X86_64_RBP, 2 * ABI_WORD);
		if (!frame->size && is_runtime(frame, "asmcgocall"))
			return place_sum(is_in_c ? PLACE_GO_CGO_CALL : PLACE_GO_SWITCH, ABI_WORD);
		if (!frame->size && is_runtime(frame, "systemstack"))
			return place_sum(PLACE_GO_SWITCH, ABI_WORD);
	}
	return place_sum(X86_64_RSP, frame->size + ABI_WORD);
}

/* C enters Go through assembly that saves C's registers below rbp, in this order. */
static void restore_c_registers(struct rule *rule)
{
	static const uint8_t saved[] = { X86_64_RBX, X86_64_R12, X86_64_R13, X86_64_R14,
					 X86_64_R15 };

	for (int i = 0; i < (int)ARRAY_SIZE(saved); i++)
		rule_save(rule, saved[i], place_at(PLACE_CFA, (i - 7) * ABI_WORD));
}

static void make_rule(const struct go_frame *frame, const struct abi *abi, struct rule *rule)
{
	rule_init(rule, FOUND_BY_CFI);
	rule->is_root = is_root(frame);
	if (rule->is_root)
		return;
	rule->is_root_in_child = is_runtime(frame, "clone");
	/* A signal handler plants a call of these at whatever instruction it has interrupted. */
	rule->is_signal = is_runtime(frame, "asyncPreempt") || is_runtime(frame, "sigpanic");
	rule->cfa = find_cfa(frame);
	rule->return_address = place_at(PLACE_CFA, -ABI_WORD);
	rule->lost_registers = abi->callee_saved & ~BIT(X86_64_RBP);
	if (frame->size && !is_about_to_save_rbp(frame))
		rule_save(rule, X86_64_RBP, place_at(PLACE_CFA, -2 * ABI_WORD));
	if (frame->is_return && strcmp(frame->function.name, "crosscall2") == 0)
		restore_c_registers(rule);
	rule_finish(rule, abi);
}

struct error *go_compile(struct image *image, const struct abi *abi, uint64_t address,
			 bool is_return, struct rule *rule, bool *found)
{
	struct go_frame frame = { .is_return = is_return };
	const struct pclntab *table = NULL;

	if (abi->arch == ARCH_X86_64)
		TRY(pclntab_open(image, &table));
	/* Code analysis knows a signal trampoline, whatever its name. */
	*found = table && pclntab_find(table, address - is_return, &frame.function) &&
		 pclntab_stack_delta(table, &frame.function, address - is_return, &frame.size) &&
		 !text_starts_with(frame.function.name, "runtime.sigreturn");
	if (!*found)
		return NULL;
	if (is_return)
		image_read(image, address - sizeof(frame.before), frame.before,
			   sizeof(frame.before));
	else
		image_read(image, address, frame.after, sizeof(frame.after));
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

/* C may call back into Go, which may move the goroutine's stack: so a depth in it is saved. */
static enum machine_result leave_cgo_call(struct machine *machine, uint64_t sp,
					  const struct snapshot_range *home, uint64_t *value)
{
	uint64_t g, top = home->address + home->size;
	enum machine_result result = machine_load(machine, sp + CGO_SAVED_G, ABI_WORD, &g);

	if (result == MACHINE_OK)
		result = machine_load(machine, sp + CGO_SAVED_DEPTH, ABI_WORD, value);
	/* Without a g there was no switch, and the stack pointer itself is saved. */
	if (result == MACHINE_OK && g)
		*value = top % STACK_UNIT ? home->address : top - *value;
	return result;
}

/* The copy of a goroutine that waits for the system stack starts at its saved stack pointer. */
enum machine_result go_stack_pointer(struct machine *machine, uint8_t base, uint64_t *value)
{
	uint64_t sp = machine->registers[X86_64_RSP], rbp;
	const struct snapshot_range *home;

	if (machine_register(machine, X86_64_RBP, &rbp) != MACHINE_OK)
		return MACHINE_UNKNOWN;
	home = range_at(machine->snapshot, rbp);
	if (!home) {
		machine->fault_address = rbp;
		return MACHINE_OUTSIDE;
	}
	if (base == PLACE_GO_CGO_CALL)
		return leave_cgo_call(machine, sp, home, value);
	*value = home == range_at(machine->snapshot, sp) ? sp : home->address;
	return MACHINE_OK;
}
