/* Spends CPU time under a few frames, and all of it in its own code, which perf names as we do. */
#include "program.h"

static volatile unsigned long sink;

INLINE void spin(void)
{
	for (unsigned long i = 0; i < 15000000; i++)
		sink += i;
}

FRAME void leaf(void)
{
	spin();
}

FRAME void descend(int depth)
{
	volatile int kept = depth;

	if (kept)
		descend(depth - 1);
	else
		leaf();
	sink += kept;
}

int main(void)
{
	descend(3);
	leaf();
}
