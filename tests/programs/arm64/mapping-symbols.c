// about: a function of no stated size, inside which the assembler puts the symbols $d and $x
// build: gcc $CFLAGS $SRC -o prog && readelf -s prog | grep -qF '$d'
// expect: _start;.*;main;hurry;count_down
#include "program.h"

void count_down(long from);

__asm__(".type count_down, %function\n"
	"count_down:\n"
	"	b 1f\n"
	"	.word 0\n"
	"1:	subs x0, x0, 1\n"
	"	b.ne 1b\n"
	"	ret\n");

FRAME void hurry(void)
{
	while (cpu_ms() < BUSY_MS)
		count_down(1000000);
}

int main(void)
{
	hurry();
}
