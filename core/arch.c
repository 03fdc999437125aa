#include "core/arch.h"

const char *arch_name(enum arch arch)
{
	static const char *const names[ARCH_COUNT] = {
		[ARCH_UNKNOWN] = "unknown", [ARCH_X86_64] = "x86_64", [ARCH_ARM64] = "aarch64",
		[ARCH_X86] = "i686",	    [ARCH_ARM] = "arm",
	};

	return names[arch < ARCH_COUNT ? arch : ARCH_UNKNOWN];
}
