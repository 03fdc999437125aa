/* Calls through a pointer and through the PLT, for a build that makes retpolines of those. */
#include "program.h"

FRAME int handle(int number)
{
	return number + 1;
}

static int (*volatile handler)(int) = handle;

FRAME void dispatch(void)
{
	for (long end = cpu_ms() + BUSY_MS; cpu_ms() < end;) {
		for (int i = 0; i < 100000; i++)
			handler(abs(i));
	}
}

int main(void)
{
	dispatch();
	quit();
}
