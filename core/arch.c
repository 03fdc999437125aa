#include "core/arch.h"

const char *arch_name(enum arch arch)
{
	static const char *const names[ARCH_COUNT] = {
		[ARCH_UNKNOWN] = "unknown", [ARCH_X86_64] = "x86_64", [ARCH_ARM64] = "aarch64",
		[ARCH_X86] = "i686",	    [ARCH_ARM] = "arm",
	};

	return names[arch < ARCH_COUNT ? arch : ARCH_UNKNOWN];
}

enum arch arch_32_bit(enum arch arch)
{
	return arch == ARCH_X86_64 ? ARCH_X86 : arch == ARCH_ARM64 ? ARCH_ARM : arch;
}

enum arch arch_64_bit(enum arch arch)
{
	return arch == ARCH_X86 ? ARCH_X86_64 : arch == ARCH_ARM ? ARCH_ARM64 : arch;
}

/* XPACLRI, which older processors ignore, makes those bits of x30 copies of bit 55. */
uint64_t arch_host_pointer_auth_mask(void)
{
#ifdef __aarch64__
	register uint64_t address __asm__("x30") = ~BIT(55);

	__asm__("hint 7" : "+r"(address));
	return ~address & ~BIT(55);
#else
	return 0;
#endif
}

const struct arch_registers *arch_registers(enum arch arch)
{
	static const struct arch_registers registers[ARCH_COUNT] = {
		[ARCH_UNKNOWN] = { X86_64_RIP, X86_64_RSP },
		[ARCH_X86_64] = { X86_64_RIP, X86_64_RSP },
		[ARCH_ARM64] = { ARM64_PC, ARM64_SP },
		[ARCH_X86] = { X86_EIP, X86_ESP },
		[ARCH_ARM] = { ARM_PC, ARM_SP },
	};

	return &registers[arch < ARCH_COUNT ? arch : ARCH_UNKNOWN];
}
