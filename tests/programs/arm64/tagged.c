// about: stack and frame pointers with a tag in their top byte, as from Android's allocator
// build: gcc $CFLAGS $KEEP_FP $SRC -o prog
// expect: _start;.*;main;with_tag;with_array;spin
#include <sys/prctl.h>

#include "program.h"

void with_tag(void (*function)(void));
__asm__(".type with_tag, %function\n"
	"with_tag:\n"
	"	.cfi_startproc\n"
	"	stp x29, x30, [sp, -16]!\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset x29, -16\n"
	"	.cfi_offset x30, -8\n"
	"	mov x29, sp\n"
	"	orr sp, x29, 0x3c00000000000000\n"
	"	blr x0\n"
	"	mov sp, x29\n"
	"	ldp x29, x30, [sp], 16\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"	.size with_tag, . - with_tag\n");

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void with_array(void)
{
	char bytes[getpid() % 64 + 1];

	keep(bytes);
	spin();
}

int main(void)
{
	prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);
	with_tag(with_array);
}
