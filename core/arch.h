/* The architectures, and how their registers are numbered. Recordings store these numbers. */
#pragma once

#include "core/base.h"

enum arch {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_ARM64,
	ARCH_X86, /* these two are 32-bit code, which the kernels of the two above also run */
	ARCH_ARM,
	ARCH_COUNT,
};

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_ARM64
#else
#define ARCH_HOST ARCH_UNKNOWN
#endif

/* For the code of one architecture. All other code takes the word size from struct abi. */
#define X86_64_WORD 8
#define ARM64_WORD 8
#define X86_WORD 4
#define ARM_WORD 4

/* Registers go by their DWARF numbers, from each architecture's ABI. */
enum x86_64_register {
	X86_64_RAX,
	X86_64_RDX,
	X86_64_RCX,
	X86_64_RBX,
	X86_64_RSI,
	X86_64_RDI,
	X86_64_RBP,
	X86_64_RSP,
	X86_64_R8,
	X86_64_R9,
	X86_64_R10,
	X86_64_R11,
	X86_64_R12,
	X86_64_R13,
	X86_64_R14,
	X86_64_R15,
	X86_64_RIP,
};

enum arm64_register {
	ARM64_X0 = 0,
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
};

enum x86_register {
	X86_EAX,
	X86_ECX,
	X86_EDX,
	X86_EBX,
	X86_ESP,
	X86_EBP,
	X86_ESI,
	X86_EDI,
	X86_EIP,
};

enum arm_register {
	ARM_R0 = 0,
	ARM_R4 = 4,
	ARM_R7 = 7,
	ARM_R11 = 11,
	ARM_R12,
	ARM_SP,
	ARM_LR,
	ARM_PC,
};

/*
 * Set in an address of Thumb code, and in a snapshot's ARM_PC if CPSR.T is. perf events do not
 * report CPSR, so a program counter without this bit may still be in Thumb code.
 */
#define ARM_THUMB_BIT UINT64_C(1)

/* The processor ignores these bits of an address, and allocators keep a tag there. */
#define ARM64_TAG_BITS (UINT64_C(0xff) << 56)

/* The most that any architecture has. */
#define ARCH_REGISTER_COUNT (ARM64_PC + 1)

/* As uname(2) spells it. */
const char *arch_name(enum arch arch);

static inline bool arch_is_32_bit(enum arch arch)
{
	return arch == ARCH_X86 || arch == ARCH_ARM;
}

/* In bytes. */
static inline unsigned arch_word_size(enum arch arch)
{
	return arch_is_32_bit(arch) ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* The 32-bit and the 64-bit architecture of the family that @arch is in. */
enum arch arch_32_bit(enum arch arch);
enum arch arch_64_bit(enum arch arch);

/* The bits in which this machine signs a user's return address; 0 if it does not. */
uint64_t arch_host_pointer_auth_mask(void);

/* The two registers that every snapshot has. The program counter has the highest number. */
struct arch_registers {
	uint8_t program_counter;
	uint8_t stack_pointer;
};

const struct arch_registers *arch_registers(enum arch arch);
