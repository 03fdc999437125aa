/* Symbols of awkward kinds, for any architecture. */
int puts(const char *text);

__asm__(".text\n"
	".globl unsized\n"
	"unsized:\n"
	".cfi_startproc\n"
	"nop; nop; ret\n"
	".cfi_endproc\n"
	/* A function without any symbol. */
	".cfi_startproc\n"
	"nop; nop; nop; ret\n"
	".cfi_endproc\n"
	".globl sized\n"
	".type sized, %function\n"
	"sized:\n"
	"nop\n"
	"label_inside:\n"
	"nop; ret\n"
	".size sized, . - sized\n");

int __internal_greet(const char *name)
{
	return puts(name) + 1;
}

extern int greet(const char *) __attribute__((weak, alias("__internal_greet")));
static int hi(const char *) __attribute__((used, alias("__internal_greet")));
