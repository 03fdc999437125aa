/* The habits of hand-written and of generated code. None of it has CFI that is true. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/programs/program.h"

#ifdef __x86_64__

typedef long callback(long);
typedef long routine(callback *, long);

routine saves_sp_in_slot, saves_sp_in_register, pops_sp, calls_misaligned, has_local_subroutine,
	has_empty_cfi, has_stale_cfi, has_table_in_code, pushes_in_loop, frameless_leaf;
extern const char generated[], generated_end[];

#define ROUTINE(name, body) __asm__(".text\n.p2align 4\n" #name ":\n" body "\n")

/* As OpenSSL does. */
ROUTINE(saves_sp_in_slot,
	"mov %rsp,%rax; push %rbx; push %rbp; sub $100,%rsp; and $-64,%rsp; mov %rax,24(%rsp);"
	"mov %rdi,%rbp; mov $3,%ebx;"
	"1: mov %rbx,%rdi; call *%rbp; dec %ebx; jnz 1b;"
	"mov 24(%rsp),%rsi; mov -16(%rsi),%rbp; mov -8(%rsi),%rbx; lea (%rsi),%rsp; ret");

/* As x264 and dav1d do. */
ROUTINE(saves_sp_in_register, "push %rbp; mov %rsp,%r9; and $-32,%rsp; sub $96,%rsp; mov $5,%ebp;"
			      "1: mov %rbp,(%rsp); dec %ebp; jnz 1b;"
			      "mov %r9,%rsp; pop %rbp; ret");

/* As libjpeg-turbo does. */
ROUTINE(pops_sp,
	"push %rbp; mov %rsp,%rax; sub $4,%rsp; and $-32,%rsp; mov %rax,(%rsp);"
	"mov %rsp,%rbp; lea -64(%rbp),%rsp; push %r12; push %r13; mov %rdi,%r12; call *%r12;"
	"pop %r13; pop %r12; mov %rbp,%rsp; pop %rsp; pop %rbp; ret");

ROUTINE(calls_misaligned, "push %rbx; push %rbp; mov $2,%ebp; 1: call frameless_leaf; dec %ebp;"
			  "jnz 1b; pop %rbp; pop %rbx; ret");

ROUTINE(frameless_leaf,
	"mov %rbx,-8(%rsp); mov $3,%ebx; 1: dec %ebx; jnz 1b; mov -8(%rsp),%rbx; ret");

ROUTINE(has_local_subroutine, "push %rbp; sub $16,%rsp; mov %rdi,%rbp; call 1f; call 1f;"
			      "add $16,%rsp; pop %rbp; ret;"
			      "1: pushfq; call *%rbp; popfq; ret");

/* What a macro that opens and closes each function gives. */
ROUTINE(has_empty_cfi, ".cfi_startproc; push %rbx; push %rbp; sub $40,%rsp; mov %rdi,%rbp;"
		       "call *%rbp; add $40,%rsp; pop %rbp; pop %rbx; ret; .cfi_endproc");

/* Someone has added a push and forgotten the CFI. */
ROUTINE(has_stale_cfi, ".cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; push $0; push $0;"
		       "call *%rdi; add $16,%rsp; pop %rbx; .cfi_adjust_cfa_offset -8; ret;"
		       ".cfi_endproc");

/* As GMP does. */
ROUTINE(has_table_in_code, "push %rbx; push %rbp; push %r12; and $1,%esi; lea 9f(%rip),%rbp;"
			   "movslq (%rbp,%rsi,4),%rax; add %rbp,%rax; jmp *%rax;"
			   ".p2align 2; 9: .long 1f-9b, 2f-9b;"
			   "1: call *%rdi; 2: pop %r12; pop %rbp; pop %rbx; ret");

ROUTINE(pushes_in_loop, "push %rbp; mov %rsp,%rbp; mov $4,%ecx; 1: push %rcx; dec %ecx; jnz 1b;"
			"call *%rdi; leave; ret");

/* Copied to anonymous memory: a function with a frame pointer, one without, and a leaf. */
ROUTINE(generated,
	"push %rbp; mov %rsp,%rbp; call 1f; call 2f; pop %rbp; ret;"
	"1: push %rbp; sub $32,%rsp; mov %rdi,%rbp; call *%rbp; add $32,%rsp; pop %rbp; ret;"
	"2: mov $3,%eax; 3: dec %eax; jnz 3b; ret; generated_end:");

static FRAME long called_back(long n)
{
	return n + 1;
}

/* Leaves return addresses where the routines' frames will be. */
static FRAME void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	keep(NULL);
}

/* Its own caller is only found through the frame pointer that the routine has saved. */
static FRAME long run(routine *function, long n)
{
	char scratch[n + 1];

	keep(scratch);
	litter(16);
	return function(called_back, n) + 1;
}

static routine *generate(void)
{
	size_t size = (uintptr_t)generated_end - (uintptr_t)generated;
	void *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED ||
	    mprotect(memcpy(code, generated, size), size, PROT_READ | PROT_EXEC))
		abort();
	return (routine *)code;
}

int main(void)
{
	routine *const routines[] = { saves_sp_in_slot, saves_sp_in_register, pops_sp,
				      calls_misaligned, has_local_subroutine, has_empty_cfi,
				      has_stale_cfi,	has_table_in_code,    pushes_in_loop,
				      generate() };

	for (size_t i = 0; i < 2 * sizeof(routines) / sizeof(routines[0]); i++)
		run(routines[i / 2], (long)i);
	return 0;
}

#endif
