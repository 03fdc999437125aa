/* 32-bit ARM, from the Procedure Call Standard for the Arm Architecture. */
#include "unwind/abi.h"

#include "unwind/arm/decoder.h"
#include "unwind/arm/mode.h"
#include "unwind/arm/operation.h"
#include "unwind/arm/table_check.h"

/* Before ARMv5, a call through a register was this and then any jump. */
#define MOV_LR_PC 0x01a0e00f

/* @words are the two before @address. */
static bool find_call(uint64_t address, const uint32_t words[2], struct arm_operation *call)
{
	arm_operation_decode(address - ARM_WORD, words[1], call);
	if (call->instruction.flow == FLOW_CALL && call->instruction.size == ARM_WORD)
		return true;
	if (!arm_is_thumb(address))
		return call->instruction.flow == FLOW_JUMP &&
		       arm_is(words[0], 0x0fffffff, MOV_LR_PC);
	arm_operation_decode(address - ARM_HALFWORD, words[1] >> 16, call);
	return call->instruction.flow == FLOW_CALL && call->instruction.size == ARM_HALFWORD;
}

static bool read_before(const struct code *code, uint64_t address, uint32_t words[2])
{
	size_t size = MIN(excess(arm_untagged(address), code->start), 2 * ARM_WORD);

	words[0] = words[1] = 0;
	return code_read(code, arm_untagged(address) - size, (uint8_t *)(words + 2) - size, size) ==
	       size;
}

static bool follows_call(const struct code *code, uint64_t address)
{
	struct arm_operation call;
	uint32_t words[2];

	if (!arm_is_thumb(address) && address % ARM_WORD)
		return false;
	/*
	 * Without the bytes, any address of code may be a return address. Generated code may also
	 * be newer than the copy of its page, which then has zeros there.
	 */
	return !read_before(code, address, words) || find_call(address, words, &call) ||
	       (!code->image && !words[0] && !words[1]);
}

static uint64_t call_target(const struct code *code, uint64_t address)
{
	struct arm_operation call;
	uint32_t words[2];

	return read_before(code, address, words) && find_call(address, words, &call)
		       ? call.instruction.target
		       : 0;
}

static const struct rule entry_rule = {
	.method = FOUND_BY_ANALYSIS,
	.certainty = CERTAINTY_LIKELY,
	.cfa = { PLACE_SUM, ARM_SP },
	.return_address = { PLACE_SUM, ARM_LR },
};

/* gcc's Thumb code keeps r7 below its locals, where there is no record to follow. */
static const struct frame_record frame_records[] = {
	{ ARM_THUMB_BIT, ARM_R7, ARM_WORD },  /* clang */
	{ ARM_THUMB_BIT, ARM_R11, ARM_WORD }, /* clang -mframe-chain=aapcs */
	{ 0, ARM_R11, ARM_WORD },	      /* clang */
	{ 0, ARM_R11, 0 },		      /* gcc */
};

const struct abi abi_arm = {
	.arch = ARCH_ARM,
	.word_size = ARM_WORD,
	.stack_alignment = ARM_WORD, /* it is 8 only where the callee may be another file's */
	.register_count = ARM_PC + 1,
	.program_counter = ARM_PC,
	.stack_pointer = ARM_SP,
	.frame_pointer = ARM_R7,
	.frame_records = frame_records,
	.frame_record_count = ARRAY_SIZE(frame_records),
	.callee_saved = ARM_CALLEE_SAVED,
	.result_register = ARM_R0,
	.link_register = ARM_LR,
	.entry_rule = &entry_rule,
	.signal_fault_offsets = { 100, 228 }, /* uc_mcontext.fault_address, after any siginfo */
	.mode_bit = ARM_THUMB_BIT,
	.add_mode = arm_mode_add,
	.check_table = arm_table_check,
	.instruction_set = &decoder_arm,
	.follows_call = follows_call,
	.call_target = call_target,
};
