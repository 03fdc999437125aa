/* Makes a call on another stack, as Rust's psm does, with CFI that leads back. */
#pragma once

#include <sys/mman.h>

#include "program.h"

#define SECOND_STACK_SIZE (1 << 20)
#define GUARD_SIZE (64 << 10)

void call_on_stack(void (*function)(void), void *top);

__asm__(".text\n"
	".globl call_on_stack\n"
	".type call_on_stack, %function\n"
	"call_on_stack:\n"
	"	.cfi_startproc\n"
#ifdef __aarch64__
	"	stp x29, x30, [sp, -16]!\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset x29, -16\n"
	"	.cfi_offset x30, -8\n"
	"	mov x29, sp\n"
	"	.cfi_def_cfa_register x29\n"
	"	mov sp, x1\n"
	"	blr x0\n"
	"	mov sp, x29\n"
	"	ldp x29, x30, [sp], 16\n"
	"	.cfi_def_cfa sp, 0\n"
	"	.cfi_restore x29\n"
	"	.cfi_restore x30\n"
#else
	"	push %rbp\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset rbp, -16\n"
	"	mov %rsp, %rbp\n"
	"	.cfi_def_cfa_register rbp\n"
	"	mov %rsi, %rsp\n"
	"	call *%rdi\n"
	"	leave\n"
	"	.cfi_def_cfa rsp, 8\n"
#endif
	"	ret\n"
	"	.cfi_endproc\n"
	".size call_on_stack, . - call_on_stack\n");

/* Gives the top of a new stack, whose mapping goes on for @spare bytes above that. */
static inline void *map_stack(size_t spare)
{
	char *area = mmap(NULL, SECOND_STACK_SIZE + spare + 2 * GUARD_SIZE, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(area + GUARD_SIZE, SECOND_STACK_SIZE + spare, PROT_READ | PROT_WRITE);
	return area + GUARD_SIZE + SECOND_STACK_SIZE;
}

INLINE void announce(void)
{
#ifdef ATTACHED
	ready();
#endif
}
