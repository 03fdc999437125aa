// about: hand-written assembly without CFI, which keeps a frame and overwrites the frame pointer
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;encrypt;rounds
#include "program.h"

void rounds(long count);

__asm__(".text; .globl rounds; .type rounds,%function; rounds:\n"
#ifdef __x86_64__
	"push %rbp; push %r12; sub $40,%rsp; mov $3,%ebp\n"
	"1: imul %rbp,%rbp; dec %rdi; jnz 1b\n"
	"add $40,%rsp; pop %r12; pop %rbp; ret\n"
#else
	"stp x29,x30,[sp,-48]!; mov x29,3; mov x30,3\n"
	"1: mul x29,x29,x30; subs x0,x0,1; b.ne 1b\n"
	"ldp x29,x30,[sp],48; ret\n"
#endif
);

FRAME void encrypt(void)
{
	for (long end = cpu_ms() + BUSY_MS; cpu_ms() < end;)
		rounds(1000000);
}

int main(void)
{
	encrypt();
}
