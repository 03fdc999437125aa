// Throws through two frames with destructors, again and again.
#include "program.h"

struct Guard {
	FRAME ~Guard()
	{
		clobber_frame_pointer();
	}
};

extern "C" {
FRAME void thrower()
{
	Guard guard;

	throw 1;
}

FRAME void middle()
{
	Guard guard;

	thrower();
}

FRAME void catcher()
{
	try {
		middle();
	} catch (int) {
	}
}
}

int main()
{
	for (long end = cpu_ms() + BUSY_MS; cpu_ms() < end;) {
		for (int i = 0; i < 1000; i++)
			catcher();
	}
	quit();
}
