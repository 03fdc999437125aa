// about: a second stack from malloc, whose top only the frame pointers show
// build: gcc $CFLAGS $KEEP_FP $SRC -o prog
// expect: _start;.*;main;call_on_stack;outer;spin
// end: root
#include "second-stack.h"

FRAME void spin(void)
{
	announce();
	burn(BUSY_MS / 2);
}

FRAME void outer(void)
{
	spin();
}

int main(void)
{
	const size_t size = 50000;
	char *stack = malloc(size);

	call_on_stack(outer, stack + size);
}
