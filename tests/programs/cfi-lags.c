// about: CFI that lags behind an epilogue, so that its slot holds an outer return address
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;outer;middle;drain
#include "program.h"

#ifndef THEN
#define THEN "ret"
#endif

void drain(long count);

__asm__(".text; .globl drain; .type drain,%function; drain: .cfi_startproc\n"
#ifdef __x86_64__
	"push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx,-16\n"
	"sub $16,%rsp; .cfi_def_cfa_offset 32; add $16,%rsp\n"
	"1: dec %rdi; jnz 1b; .cfi_def_cfa_offset 16\n"
	"pop %rbx; .cfi_def_cfa_offset 8; " THEN "\n"
#else
	"stp x29,x30,[sp,-16]!; .cfi_def_cfa_offset 16; .cfi_offset 29,-16; .cfi_offset 30,-8\n"
	"ldp x29,x30,[sp],16\n"
	"1: subs x0,x0,1; b.ne 1b; .cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30; ret\n"
#endif
	".cfi_endproc; .size drain, . - drain");

FRAME void middle(void)
{
	drain(1000000);
}

FRAME void outer(void)
{
	for (long end = cpu_ms() + BUSY_MS; cpu_ms() < end;)
		middle();
}

int main(void)
{
	outer();
}
