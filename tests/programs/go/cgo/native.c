#include "program.h"

void callback(void);

FRAME void c_inner(void)
{
	burn(BUSY_MS / 3);
}

FRAME void c_spin(void)
{
	burn(BUSY_MS / 3);
}

FRAME void c_outer(void)
{
	c_spin();
	callback();
	clobber_frame_pointer();
}
