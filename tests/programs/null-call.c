// about: the handler of a call through a null pointer
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;caller;\[unknown\];[^;]+;handler
#include <signal.h>

#include "program.h"

#ifndef ADDRESS
#define ADDRESS 0
#endif

static void (*volatile callback)(void) = (void (*)(void))ADDRESS;

FRAME void handler(int number)
{
	burn(BUSY_MS);
	quit();
}

FRAME void caller(void)
{
	callback();
	clobber_frame_pointer();
}

int main(void)
{
	signal(SIGSEGV, handler);
	caller();
}
