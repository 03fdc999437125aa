#include "core/stack.h"

const char *stack_end_name(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		[STACK_ROOT] = "root",
		[STACK_KERNEL_ONLY] = "kernel_only",
		[STACK_TRUNCATED] = "truncated",
		[STACK_DEPTH_LIMIT] = "depth_limit",
		[STACK_UNREADABLE] = "unreadable",
		[STACK_NO_MODULE] = "no_module",
		[STACK_NO_RULE] = "no_rule",
	};

	return names[end];
}

const char *frame_method_name(enum frame_method method)
{
	static const char *const names[FRAME_METHOD_COUNT] = {
		[FOUND_IN_REGISTERS] = "registers",
		[FOUND_BY_CFI] = "cfi",
		[FOUND_BY_FRAME_POINTER] = "frame_pointer",
		[FOUND_BY_ANALYSIS] = "analysis",
		[FOUND_BY_KERNEL] = "kernel",
		[FOUND_IN_TEXT] = "unknown",
	};

	return names[method];
}
