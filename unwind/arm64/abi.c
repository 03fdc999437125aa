/* arm64, from the Procedure Call Standard for the Arm 64-bit Architecture. */
#include "unwind/abi.h"

#include "unwind/arm64/decoder.h"
#include "unwind/arm64/encoding.h"
#include "unwind/rule.h"

#define FIRST_CALLEE_SAVED 19

/* Generated code may be newer than the copy of its page, which then has zeros or BRK there. */
static bool is_unwritten(const struct code *code, uint64_t end)
{
	uint32_t words[2];

	return code_read(code, end - sizeof(words), words, sizeof(words)) == sizeof(words) &&
	       words[0] == words[1] && (!words[0] || a64_is(words[0], 0xffe0001f, 0xd4200000));
}

static bool follows_call(const struct code *code, uint64_t address)
{
	uint32_t word;

	if (address % A64_SIZE)
		return false;
	/* Without the bytes, any address of code may be a return address. */
	return code_read(code, address - A64_SIZE, &word, sizeof(word)) < sizeof(word) ||
	       a64_is_call(word) || (!code->image && is_unwritten(code, address));
}

static uint64_t call_target(const struct code *code, uint64_t address)
{
	uint64_t call = address - A64_SIZE;
	uint32_t word;

	if (code_read(code, call, &word, sizeof(word)) < sizeof(word) ||
	    !a64_is(word, 0xfc000000, 0x94000000)) /* BL */
		return 0;
	return call + a64_signed_field(word, 0, 26) * A64_SIZE;
}

static const struct rule entry_rule = {
	.method = FOUND_BY_ANALYSIS,
	.certainty = CERTAINTY_LIKELY,
	.cfa = { PLACE_SUM, ARM64_SP },
	.return_address = { PLACE_SUM, ARM64_LR },
};

const struct abi abi_arm64 = {
	.arch = ARCH_ARM64,
	.word_size = ARM64_WORD,
	.stack_alignment = 16,
	.register_count = ARM64_PC + 1,
	.program_counter = ARM64_PC,
	.stack_pointer = ARM64_SP,
	.frame_pointer = ARM64_FP,
	.callee_saved = BIT(ARM64_FP + 1) - BIT(FIRST_CALLEE_SAVED),
	.result_register = ARM64_X0,
	.link_register = ARM64_LR,
	.entry_rule = &entry_rule,
	.signal_fault_offsets = { 304 }, /* a siginfo, and then uc_mcontext.fault_address */
	.tag_bits = ARM64_TAG_BITS,
	.has_inexact_cfi = true,
	.instruction_set = &decoder_arm64,
	.follows_call = follows_call,
	.call_target = call_target,
};
