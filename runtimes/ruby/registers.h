/* What the interpreter's loop and YJIT keep in registers: see vm_exec.c and YJIT's backends. */
#pragma once

#include "unwind/hook.h"

/* The most registers that a call preserves, apart from arm64's frame pointer. */
#define RUBY_KEPT_REGISTERS 10

struct ruby_registers {
	uint8_t loop_frame;
	/* Compiled code saves its caller's values in this order. */
	uint8_t jit_frame, jit_context, jit_stack;
	uint8_t kept_count, kept[RUBY_KEPT_REGISTERS];
};

static inline const struct ruby_registers *ruby_registers_of(enum arch arch)
{
	static const struct ruby_registers x86_64 = {
		.loop_frame = X86_64_R15,
		.jit_frame = X86_64_R13,
		.jit_context = X86_64_R12,
		.jit_stack = X86_64_RBX,
		.kept_count = 6,
		.kept = { X86_64_RBX, X86_64_RBP, X86_64_R12, X86_64_R13, X86_64_R14, X86_64_R15 },
	};
	static const struct ruby_registers arm64 = {
		.loop_frame = 20,
		.jit_frame = 19,
		.jit_context = 20,
		.jit_stack = 21,
		.kept_count = 10,
		.kept = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28 },
	};

	return arch == ARCH_ARM64 ? &arm64 : &x86_64;
}

/* 0 if it is not known. */
static inline uint64_t ruby_register(const struct hook_frame *frame, unsigned number)
{
	return frame->known_registers & BIT(number) ? frame->registers[number] : 0;
}
