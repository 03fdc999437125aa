/* What the golden recordings are of: it computes, recurses, writes and sleeps in known places. */
#include "../programs/program.h"

INLINE void tally(void)
{
	burn(24);
}

FRAME void compute(void)
{
	tally();
}

FRAME void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		burn(12);
	clobber_frame_pointer();
}

FRAME void announce(void)
{
	for (size_t size = 1; size <= 3; size++)
		(void)!write(STDOUT_FILENO, "...", size);
}

FRAME void rest(void)
{
	usleep(20000);
}

int main(void)
{
	compute();
	descend(3);
	announce();
	rest();
}
