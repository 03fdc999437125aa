/* A library whose function's name and frame size are set with -DWORK and -DPAD. */
#include "program.h"

#ifndef PAD
#define PAD 16
#endif

static FRAME void WORK(long ms)
{
	char pad[PAD];

	keep(pad);
	burn(ms);
}

void entry(long ms)
{
	WORK(ms);
}
