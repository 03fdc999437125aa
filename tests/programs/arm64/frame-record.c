// about: code that defeats analysis, whose frame record is at the bottom of its frame
// build: gcc $CFLAGS $KEEP_FP $SRC -o prog
// expect: _start;.*;main;roomy;obscure;spin
#include "program.h"

void obscure(void (*function)(void));
__asm__(".type obscure, %function\n"
	"obscure:\n"
	"	mov x9, sp\n"
	"	eor x9, x9, xzr\n"
	"	sub sp, x9, 64\n"
	"	stp x29, x30, [sp]\n"
	"	mov x29, sp\n"
	"	blr x0\n"
	"	ldp x29, x30, [sp]\n"
	"	mov x9, sp\n"
	"	eor x9, x9, xzr\n"
	"	add sp, x9, 64\n"
	"	ret\n"
	"	.size obscure, . - obscure\n");

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void roomy(void)
{
	char bytes[200];

	keep(bytes);
	obscure(spin);
}

int main(void)
{
	roomy();
}
