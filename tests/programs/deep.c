// about: 2,000 frames over about 190 KiB of stack
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main(;descend){2000};spin
#include "program.h"

#ifndef DEPTH
#define DEPTH 2000
#define LOCAL_BYTES 72
#endif

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void descend(int depth)
{
	char local[LOCAL_BYTES];

	keep(local);
	if (depth > 1)
		descend(depth - 1);
	else
		spin();
}

int main(void)
{
	descend(DEPTH);
}
