/* Works under stacks of DEPTH frames, none of whose return addresses it has used before. x86-64. */
#include "program.h"

#ifndef ROUNDS
#define ROUNDS 1
#endif
#define DEPTH 3000
#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

FRAME void work(void)
{
	burn(3);
}

/* Calls itself from the sites @site, @site + 1 and so on, @depth times. A site takes 8 bytes. */
void descend(long site, long depth);
__asm__(".text; .type descend, @function; descend: .cfi_startproc\n"
	"push %rbx; .cfi_def_cfa_offset 16\n"
	"lea 3f(%rip), %rax; lea (%rax,%rdi,8), %rax\n"
	"inc %rdi; dec %rsi; js 1f; jmp *%rax\n"
	"1: call work\n"
	"pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_def_cfa_offset 16\n"
	"3: .rept " NUMBER(ROUNDS) " * " NUMBER(
		DEPTH) "\n"
		       "call descend; pop %rbx; ret; nop\n"
		       ".endr; .cfi_endproc; .size descend, . - descend");

int main(void)
{
	for (long round = 0; round < ROUNDS; round++)
		descend(round * DEPTH, DEPTH);
}
