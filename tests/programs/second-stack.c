// about: a call on a second stack, whose first frames leave the way back in its register
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;parse;call_on_stack;outer;inner;spin
// end: root
#include "second-stack.h"

FRAME void spin(void)
{
	announce();
	burn(BUSY_MS / 2);
}

FRAME void inner(void)
{
	spin();
}

FRAME void outer(void)
{
	char buffer[5000];

	keep(buffer);
	inner();
}

FRAME void parse(void)
{
	call_on_stack(outer, map_stack(0));
}

int main(void)
{
	parse();
}
