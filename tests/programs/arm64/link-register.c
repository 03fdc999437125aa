// about: samples in leaves, prologues, epilogues and PLT stubs, where only x30 knows the caller
// build: gcc $CFLAGS -fno-builtin $SRC -o prog
// expect: _start;.*;main;hurry(;small(;leaf|;\[prog\]|;labs.*|;imaxabs|;llabs)?)?
#include "program.h"

FRAME long leaf(long n)
{
	return n + 1;
}

FRAME long small(long n)
{
	return leaf(n) + labs(n);
}

FRAME void hurry(void)
{
	while (cpu_ms() < BUSY_MS) {
		for (long i = 0; i < 10000; i++)
			small(i);
	}
}

int main(void)
{
	hurry();
}
