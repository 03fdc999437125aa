// about: a deploy renames another build over the running program before the attach
// build: gcc $CFLAGS $SRC -o prog && gcc $CFLAGS -O0 -Dserve=decoy $KEEP_FP $SRC -o next
// attach: ./prog
// expect: _start;.*;main;serve
#include "program.h"

FRAME void serve(void)
{
	for (;;)
		burn(BUSY_MS);
}

int main(void)
{
	rename("next", "prog");
	ready();
	serve();
}
