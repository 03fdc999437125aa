// about: a fibre that assembly switches to, with a null return address at the top of its mapping
// build: gcc $CFLAGS $SRC -o prog
// expect: entry;spin
// end: root
#include <sys/mman.h>

#include "program.h"

#define STACK_BYTES (64 * 1024)
#ifndef ENTER
#define ENTER "push $0; jmp *%1"
#endif

FRAME void spin(void)
{
	burn(BUSY_MS / 2);
}

FRAME void entry(void)
{
	spin();
	_exit(0);
}

FRAME void finished(void)
{
	abort();
}

int main(void)
{
	char *stack = mmap((void *)(1L << 40), STACK_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	__asm__ volatile("mov %0, %%rsp;" ENTER
			 :
			 : "r"(stack + STACK_BYTES), "r"(entry), "r"(finished));
}
