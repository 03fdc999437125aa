// about: assembly whose CFI calls its return address undefined, though it returns
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;bridge;spin
#include "program.h"

void bridge(void);

FRAME void spin(void)
{
	burn(BUSY_MS);
}

__asm__(".text; .globl bridge; .type bridge,%function; bridge: .cfi_startproc\n"
#ifdef __x86_64__
	".cfi_undefined rip; push %rbx; call spin; pop %rbx; ret\n"
#else
	".cfi_undefined 30; stp x29,x30,[sp,-16]!; bl spin; ldp x29,x30,[sp],16; ret\n"
#endif
	".cfi_endproc; .size bridge, . - bridge");

int main(void)
{
	bridge();
}
