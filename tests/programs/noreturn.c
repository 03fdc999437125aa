// about: a call as a function's last instruction, so that its return address is in the next function
// build: gcc $CFLAGS -falign-functions=1 -fno-toplevel-reorder -fno-reorder-functions $SRC -o prog
// expect: _start;.*;main;fail;die
#include "program.h"

FRAME __attribute__((noreturn)) void die(void)
{
	burn(BUSY_MS);
	quit();
}

FRAME void fail(void)
{
	char local[72];

	keep(local);
	die();
}

FRAME void bystander(void)
{
	puts("never called");
}

int main(void)
{
	fail();
}
