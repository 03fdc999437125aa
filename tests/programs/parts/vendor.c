/* A vendor's library, which calls back from two private functions deep. */
#include "program.h"

static FRAME void shade(void (*callback)(void))
{
	char scratch[200];

	keep(scratch);
	callback();
	clobber_frame_pointer();
}

static FRAME void submit(void (*callback)(void))
{
	shade(callback);
	clobber_frame_pointer();
}

void draw(void (*callback)(void))
{
	submit(callback);
}
