#include "runtimes/hotspot/machine.h"

static const struct hotspot_machine x86_64 = {
	.bcp_depth = 8 * X86_64_WORD,
	.bcp = X86_64_R13,
	.method = X86_64_RBX,
	.sender_sps = { X86_64_R13, X86_64_R13 },
	.transitions = {
		{ HOTSPOT_ON_STACK, X86_64_R13 }, /* into a method */
		{ X86_64_RAX, X86_64_R13 },
		{ HOTSPOT_ON_STACK, X86_64_RBX }, /* out of one */
		{ X86_64_R13, X86_64_RBX },
		{ HOTSPOT_ON_STACK, X86_64_R11 }, /* out of a native one */
		{ X86_64_RDI, X86_64_R11 },
		{ HOTSPOT_ON_STACK, HOTSPOT_ON_STACK }, /* into an adapter */
		{ X86_64_RAX, HOTSPOT_ON_STACK },
	},
};

static const struct hotspot_machine arm64 = {
	.bcp_depth = 9 * ARM64_WORD,
	.bcp = ARM64_X0 + 22,
	.method = ARM64_X0 + 12,
	.sender_sps = { ARM64_X0 + 13, ARM64_X0 + 19 },
	.transitions = {
		{ ARM64_LR, ARM64_X0 + 13 }, /* into a method */
		{ ARM64_LR, ARM64_X0 + 19 },
		{ ARM64_LR, ARM64_X0 + 20 }, /* out of one */
		{ ARM64_LR, ARM64_X0 + 9 },
		{ ARM64_LR, HOTSPOT_ON_STACK },
	},
};

const struct hotspot_machine *hotspot_machine_of(enum arch arch)
{
	return arch == ARCH_ARM64 ? &arm64 : &x86_64;
}
