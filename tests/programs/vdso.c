// about: samples in the vdso, which has no file, and in a PLT stub
// build: gcc $CFLAGS $SRC -o prog
// module: [vdso]
// expect: _start;.*;main;poll_clock(;.*)?
#include "program.h"

FRAME void poll_clock(void)
{
	struct timespec now;

	while (cpu_ms() < BUSY_MS) {
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

int main(void)
{
	poll_clock();
}
