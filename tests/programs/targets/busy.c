/* Says that it is ready, and burns CPU time until it is killed. */
#include "program.h"

FRAME void serve(void)
{
	for (;;)
		burn(BUSY_MS);
}

int main(void)
{
	ready();
	serve();
}
