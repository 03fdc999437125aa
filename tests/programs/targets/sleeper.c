/* Says that it is ready, and sleeps until it is killed. */
#include "program.h"

FRAME void sleep_here(void)
{
	for (;;)
		pause();
}

int main(void)
{
	ready();
	sleep_here();
}
