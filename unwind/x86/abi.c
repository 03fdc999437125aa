/* x86-64 and 32-bit x86, from their System V psABIs and the encodings of CALL in Intel's manual. */
#include "unwind/abi.h"

#include <string.h>

#include "unwind/rule.h"
#include "unwind/x86/decoder.h"
#include "unwind/x86/patterns_32.h"

#define CALL_RELATIVE 0xe8
#define CALL_RELATIVE_SIZE 5
#define GROUP_5 0xff /* with 2 in ModRM's reg field, an indirect call */
#define LONGEST_CALL 7
#define INT3 0xcc
#define CR2_OFFSET 84 /* in a struct sigcontext_32 */

/* The size of the indirect call at @bytes, without prefixes, or 0 if it is none. */
static size_t indirect_call_size(const uint8_t *bytes, size_t size)
{
	static const uint8_t displacement_sizes[4] = { 0, 1, 4, 0 };
	unsigned mod = bytes[1] >> 6, reg = bytes[1] >> 3 & 7, rm = bytes[1] & 7;
	bool has_sib = mod != 3 && rm == 4;
	unsigned base = has_sib && size > 2 ? bytes[2] & 7 : rm;

	if (bytes[0] != GROUP_5 || reg != 2)
		return 0;
	return 2 + has_sib + (mod == 0 && base == 5 ? 4 : displacement_sizes[mod]);
}

/* Generated code may be newer than the copy of its page, which then has zeros or int3 there. */
static bool is_unwritten(const uint8_t bytes[LONGEST_CALL])
{
	return (bytes[0] == 0 || bytes[0] == INT3) &&
	       memcmp(bytes, bytes + 1, LONGEST_CALL - 1) == 0;
}

static bool follows_call(const struct code *code, uint64_t address)
{
	size_t size = MIN(address - code->start, LONGEST_CALL);
	uint8_t bytes[LONGEST_CALL];

	/* Without the bytes, any address of code may be a return address. */
	if (code_read(code, address - size, bytes, size) < size)
		return true;
	if (!code->image && size == LONGEST_CALL && is_unwritten(bytes))
		return true;
	if (size >= CALL_RELATIVE_SIZE && bytes[size - CALL_RELATIVE_SIZE] == CALL_RELATIVE)
		return true;
	for (size_t length = 2; length <= size; length++) {
		if (indirect_call_size(bytes + size - length, length) == length)
			return true;
	}
	return false;
}

static uint64_t call_target(const struct code *code, uint64_t address)
{
	struct __attribute__((packed)) {
		uint8_t opcode;
		int32_t distance;
	} call;

	if (code_read(code, address - sizeof(call), &call, sizeof(call)) < sizeof(call))
		return 0;
	return call.opcode == CALL_RELATIVE ? address + call.distance : 0;
}

static const struct rule x86_64_entry_rule = {
	.method = FOUND_BY_ANALYSIS,
	.certainty = CERTAINTY_LIKELY,
	.is_simple = true,
	.cfa = { PLACE_SUM, X86_64_RSP, .offset = 8 },
	.return_address = { PLACE_AT, PLACE_CFA, .offset = -8 },
};

const struct abi abi_x86_64 = {
	.arch = ARCH_X86_64,
	.word_size = X86_64_WORD,
	.stack_alignment = 16,
	.register_count = X86_64_RIP + 1,
	.program_counter = X86_64_RIP,
	.stack_pointer = X86_64_RSP,
	.frame_pointer = X86_64_RBP,
	.callee_saved = BIT(X86_64_RBX) | BIT(X86_64_RBP) | BIT(X86_64_R12) | BIT(X86_64_R13) |
			BIT(X86_64_R14) | BIT(X86_64_R15),
	.result_register = X86_64_RAX,
	.pushed_by_call = 8,
	.entry_rule = &x86_64_entry_rule,
	.signal_fault_offsets = { 216 }, /* uc_mcontext.cr2 */
#ifndef WITHOUT_ZYDIS
	.instruction_set = &decoder_x86_64,
#endif
	.follows_call = follows_call,
	.call_target = call_target,
};

static const struct rule x86_entry_rule = {
	.method = FOUND_BY_ANALYSIS,
	.certainty = CERTAINTY_LIKELY,
	.is_simple = true,
	.cfa = { PLACE_SUM, X86_ESP, .offset = 4 },
	.return_address = { PLACE_AT, PLACE_CFA, .offset = -4 },
};

const struct abi abi_x86 = {
	.arch = ARCH_X86,
	.word_size = X86_WORD,
	.stack_alignment = 16,
	.register_count = X86_EIP + 1,
	.program_counter = X86_EIP,
	.stack_pointer = X86_ESP,
	.frame_pointer = X86_EBP,
	.callee_saved = BIT(X86_EBX) | BIT(X86_EBP) | BIT(X86_ESI) | BIT(X86_EDI),
	.kept_by_thunks = BIT(X86_ECX), /* the CFA, while a function realigns its stack */
	.result_register = X86_EAX,
	.pushed_by_call = 4,
	.entry_rule = &x86_entry_rule,
	.signal_fault_offsets = { X86_SIGCONTEXT + CR2_OFFSET, X86_RT_SIGCONTEXT + CR2_OFFSET },
#ifndef WITHOUT_ZYDIS
	.instruction_set = &decoder_x86,
#endif
	.follows_call = follows_call,
	.call_target = call_target,
};
