#include "unwind/arm/patterns.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/epilogue.h"
#include "unwind/arm/listing.h"

/* A system call's number goes in r7. These are from arch/arm/tools/syscall.tbl. */
#define NUMBER_EXIT 1
#define NUMBER_SIGRETURN 119
#define NUMBER_CLONE 120
#define NUMBER_RT_SIGRETURN 173
#define NUMBER_CLONE3 435

/* The kernel's struct sigframe is a ucontext, and struct rt_sigframe has a siginfo before that. */
#define SIGINFO_SIZE 128
#define R0_IN_UCONTEXT 32

/* In instructions: how far patterns reach, and how closely their parts follow. */
#define CLONE_REACH 24
#define NUMBER_TO_SYSCALL 4
#define SYSCALL_TO_TEST 2
#define CHILD_LENGTH 12
#define START_LENGTH 48
#define MAX_CONDITIONAL_RUN 4

static bool sets(const struct arm_operation *operation, uint8_t reg, int64_t value)
{
	const struct effect *effect = &operation->instruction.effects[0];

	return operation->instruction.effect_count == 1 && effect->kind == EFFECT_SUM &&
	       effect->reg == reg && effect->base == NO_REGISTER && effect->offset == value;
}

static bool is_system_call(struct code_reader *reader, struct arm_operation operation,
			   int64_t number)
{
	if (!operation.is_system_call)
		return false;
	for (int i = 0; i < NUMBER_TO_SYSCALL && arm_listing_previous(reader, &operation); i++) {
		if (arm_operation_writes(&operation, ARM_R7))
			return sets(&operation, ARM_R7, number);
	}
	return false;
}

/* @move may be the first of a trampoline's two instructions. */
static bool make_signal_rule(struct code_reader *reader, struct arm_operation move,
			     struct rule *rule)
{
	bool has_siginfo = sets(&move, ARM_R7, NUMBER_RT_SIGRETURN);
	const int r0 = (has_siginfo ? SIGINFO_SIZE : 0) + R0_IN_UCONTEXT;

	if ((!has_siginfo && !sets(&move, ARM_R7, NUMBER_SIGRETURN)) ||
	    !arm_listing_next(reader, &move) || !move.is_system_call)
		return false;
	rule->is_signal = true;
	for (int i = ARM_R0; i <= ARM_LR; i++) {
		if (i != ARM_SP)
			rule_save(rule, i, place_at(ARM_SP, r0 + i * ARM_WORD));
	}
	rule->cfa = place_at(ARM_SP, r0 + ARM_SP * ARM_WORD);
	rule->return_address = place_at(ARM_SP, r0 + ARM_PC * ARM_WORD);
	return true;
}

/* A handler returns to the move. A sample can also be at the system call, or in it. */
static bool is_in_trampoline(struct code_reader *reader, uint64_t address, bool is_return,
			     struct rule *rule)
{
	const unsigned step = arm_is_thumb(address) ? ARM_HALFWORD : ARM_WORD;
	struct arm_operation move;

	for (unsigned back = 0; back <= (is_return ? 0 : 2 * ARM_WORD); back += step) {
		if (arm_listing_read(reader, address - back, &move) &&
		    back <= move.instruction.size + step && make_signal_rule(reader, move, rule))
			return true;
	}
	return false;
}

/*
 * The end of a new thread's start, or 0 if this is other code, such as fork's. In glibc and musl it
 * calls the thread's function and exits. In bionic it clears the link register and jumps.
 */
static uint64_t find_end_of_child(struct code_reader *reader, uint64_t child)
{
	bool has_called = false, has_cleared_link = false;
	struct arm_operation operation;
	bool is_read = arm_listing_read(reader, child, &operation);

	for (int i = 0; i < CHILD_LENGTH && is_read; i++) {
		if (has_called && is_system_call(reader, operation, NUMBER_EXIT))
			return operation.address + operation.instruction.size;
		has_called |= operation.instruction.flow == FLOW_CALL;
		has_cleared_link |= sets(&operation, ARM_LR, 0);
		if (arm_listing_ends_run(&operation) && operation.instruction.flow != FLOW_CALL)
			return has_cleared_link ? operation.address : 0;
		is_read = arm_listing_next(reader, &operation);
	}
	return 0;
}

/* Both threads come out of the system call and test its result. */
static bool make_clone_rule(struct code_reader *reader, struct arm_operation test, uint64_t address,
			    bool is_return, struct rule *rule)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	uint64_t child, end;

	for (int i = 0; i < SYSCALL_TO_TEST && test.instruction.flow == FLOW_NEXT; i++) {
		if (!arm_listing_next(reader, &test))
			return false;
	}
	if (!test.instruction.target)
		return false;
	child = test.condition == ARM_IF_NOT_EQUAL ? test.address + test.instruction.size
						   : test.instruction.target;
	end = find_end_of_child(reader, child);
	rule->is_root = child <= address && address <= end;
	if (rule->is_root || !end || is_return || address > test.address)
		return rule->is_root;
	/* Nothing before the test touches the frame, so it is as the parent finds it after. */
	address = child == test.instruction.target ? test.address + test.instruction.size
						   : test.instruction.target;
	if (!epilogue_derive(&paths, &(struct location){ .address = address }, CERTAINTY_LIKELY,
			     rule))
		return false;
	rule->is_root_in_child = true;
	rule->is_simple = false;
	return true;
}

static bool is_in_clone(struct code_reader *reader, struct arm_operation operation, bool is_return,
			struct rule *rule)
{
	const uint64_t address = operation.address;

	for (int i = 0; i < CLONE_REACH && arm_listing_previous(reader, &operation); i++) {
		if (is_system_call(reader, operation, NUMBER_CLONE) ||
		    is_system_call(reader, operation, NUMBER_CLONE3))
			return make_clone_rule(reader, operation, address, is_return, rule);
	}
	return false;
}

/*
 * A program starts at its entry, and runs straight to a call that never returns. bionic's does so
 * in a C function, which saves what the dynamic linker has left in the link register.
 */
static bool is_in_start(struct code_reader *reader, uint64_t address, bool is_return)
{
	const struct image *image = reader->code->image;
	struct arm_operation operation;
	GElf_Phdr header;

	if (!image || !image->entry ||
	    (image_program_header(image, PT_DYNAMIC, &header) &&
	     !image_program_header(image, PT_INTERP, &header)))
		return false;
	for (uint64_t i = 0, next = image->entry;
	     i < START_LENGTH && arm_listing_read(reader, next, &operation); i++) {
		const struct instruction *instruction = &operation.instruction;

		next += instruction->size;
		if (address == (is_return ? next : operation.address))
			return !is_return || instruction->flow == FLOW_CALL;
		if (!arm_listing_ends_run(&operation))
			continue;
		if (instruction->flow != FLOW_JUMP || !instruction->target)
			break;
		next = instruction->target;
	}
	return false;
}

/* Whether a conditional epilogue has begun depends on the flags, which a snapshot lacks. */
static bool is_in_conditional_epilogue(struct code_reader *reader, struct arm_operation operation)
{
	const uint8_t condition = operation.condition;

	for (int i = 1; i < MAX_CONDITIONAL_RUN && condition != ARM_ALWAYS &&
			arm_listing_previous(reader, &operation) &&
			operation.condition == condition && operation.instruction.flow == FLOW_NEXT;
	     i++) {
		if (arm_operation_writes(&operation, ARM_SP))
			return true;
	}
	return false;
}

bool arm_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			   struct rule *rule)
{
	struct arm_operation operation;

	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->certainty = CERTAINTY_PROVEN;
	arm_listing_read(reader, address, &operation);
	if (is_in_trampoline(reader, address, is_return, rule))
		return true;
	rule->is_root = is_in_start(reader, address, is_return);
	rule->is_dead_end = !is_return && is_in_conditional_epilogue(reader, operation);
	return rule->is_root || rule->is_dead_end ||
	       is_in_clone(reader, operation, is_return, rule);
}
