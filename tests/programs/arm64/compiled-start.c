// about: an entry that jumps to a function in C, which saves the link register that it is left
// build: gcc $CFLAGS -nostdlib -static -fno-toplevel-reorder $SRC -o prog
// expect: _start_main;main;spin
// end: root
#include "program.h"

static FRAME void spin(void)
{
	burn(BUSY_MS / 2);
}

FRAME int main(void)
{
	spin();
	return 0;
}

/* The link register gets an address after a call, as from bionic's loader. */
__asm__(".globl _start\n"
	".type _start, %function\n"
	"_start:\n"
	"	adr x30, 1f\n"
	"	b _start_main\n"
	"	bl _start\n"
	"1:	b 1b\n"
	"	.size _start, . - _start\n");

static FRAME void _start_main(void)
{
	main();
	quit();
}
