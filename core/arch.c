#include "core/arch.h"

const char *arch_name(enum arch arch)
{
	static const char *const names[ARCH_COUNT] = {
		[ARCH_UNKNOWN] = "unknown", [ARCH_X86_64] = "x86_64", [ARCH_ARM64] = "aarch64",
		[ARCH_X86] = "i686",	    [ARCH_ARM] = "arm",
	};

	return names[arch < ARCH_COUNT ? arch : ARCH_UNKNOWN];
}

const struct arch_registers *arch_registers(enum arch arch)
{
	static const struct arch_registers x86 = { X86_64_RIP, X86_64_RSP };
	static const struct arch_registers arm = { ARM64_PC, ARM64_SP };

	return arch == ARCH_ARM64 || arch == ARCH_ARM ? &arm : &x86;
}
