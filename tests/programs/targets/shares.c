/* Spends CPU time in known places: in an inlined function, and at the bottom of a recursion. */
#include "program.h"

INLINE void tally(void)
{
	burn(BUSY_MS);
}

FRAME void heavy(void)
{
	tally();
}

FRAME void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		burn(BUSY_MS / 3);
	clobber_frame_pointer();
}

int main(void)
{
	heavy();
	descend(5);
}
