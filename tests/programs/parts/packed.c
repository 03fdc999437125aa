/* A library that needs no relocation. Its entry calls back through a function named by -DSTEP. */
#include "program.h"

static FRAME void STEP(void (*next)(void))
{
	next();
	clobber_frame_pointer();
}

FRAME void entry(void (*next)(void))
{
	STEP(next);
	clobber_frame_pointer();
}
