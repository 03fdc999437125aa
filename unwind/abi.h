/* What the unwinder must know of an architecture. Each has a folder that defines one of these. */
#pragma once

#include "unwind/code.h"

struct instruction_set;
struct location;
struct rule;

/* Where a frame pointer leads: the caller's is saved in the word below the return address. */
struct frame_record {
	uint8_t mode;	       /* of the code that has such records: see @mode_bit below */
	uint8_t frame_pointer; /* the register */
	uint8_t return_offset; /* of the return address, from where that points */
};

struct abi {
	enum arch arch;
	uint8_t word_size;	 /* of a register and of an address, in bytes */
	uint8_t stack_alignment; /* at a call, the stack pointer is a multiple of this */

	/* Registers, by DWARF number. */
	uint8_t register_count;
	uint8_t program_counter;
	uint8_t stack_pointer;
	uint8_t frame_pointer;
	uint64_t callee_saved; /* a bit for each that a call preserves, but the stack pointer */
	/*
	 * A caller relies on these others too, where its callee only fetches the program counter.
	 */
	uint64_t kept_by_thunks;
	uint8_t result_register; /* of a function, and of a system call */

	/* The size of the return address that a call pushes; or 0 if it goes in @link_register. */
	uint8_t pushed_by_call;
	uint8_t link_register;

	/* If compilers differ in that, each kind of record; or else none. */
	uint8_t frame_record_count;
	const struct frame_record *frame_records;

	/* The rule at a function's first instruction. */
	const struct rule *entry_rule;

	/*
	 * How far above a signal trampoline's stack pointer the address of the fault is, in each
	 * kind of frame; or 0.
	 */
	uint16_t signal_fault_offsets[2];

	/*
	 * The bits of an address that the processor ignores. If not 0, addresses may also be
	 * signed.
	 */
	uint64_t tag_bits;

	/*
	 * If there are two sets of instructions, this bit of an address chooses the second. Sites
	 * and locations have it, and frames do not. add_mode() finds it for an interrupted address.
	 */
	uint64_t mode_bit;
	struct error *(*add_mode)(const struct code *code, uint64_t *address);

	/* Optional. It takes the place of cfi_check(). */
	struct error *(*check_table)(const struct location *at, struct rule *rule, bool *holds);

	/* Compilers in wide use make CFI that is right only at calls. */
	bool has_inexact_cfi;

	/* For code analysis; NULL if this build has no decoder. */
	const struct instruction_set *instruction_set;

	/* Whether the instruction that ends at @address can be a call. */
	bool (*follows_call)(const struct code *code, uint64_t address);

	/* Where it goes, if it is a call with a fixed target; or else 0. */
	uint64_t (*call_target)(const struct code *code, uint64_t address);
};

extern const struct abi abi_x86_64, abi_arm64, abi_x86, abi_arm;

/* The bits of a word. */
static inline uint64_t abi_word_mask(const struct abi *abi)
{
	return UINT64_MAX >> (64 - 8 * abi->word_size);
}

/* NULL if the architecture's stacks are not unwound. */
static inline const struct abi *abi_of(enum arch arch)
{
	static const struct abi *const abis[ARCH_COUNT] = {
		[ARCH_X86_64] = &abi_x86_64,
		[ARCH_ARM64] = &abi_arm64,
		[ARCH_X86] = &abi_x86,
		[ARCH_ARM] = &abi_arm,
	};

	return arch < ARCH_COUNT ? abis[arch] : NULL;
}
