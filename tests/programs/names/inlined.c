/* Burns CPU time three inlined calls deep. With an argument it says when it is ready, and never ends. */
#include "program.h"

INLINE void inner(void)
{
	burn(BUSY_MS / 3);
}

INLINE void middle(void)
{
	inner();
}

FRAME static void outer(void)
{
	middle();
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		ready();
		for (;;)
			outer();
	}
	outer();
}
