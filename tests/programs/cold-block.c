// about: without CFI, a block that never returns and that gcc has moved away from its function
// build: gcc $CFLAGS $NO_CFI $SRC -o prog
// expect: _start;.*;main;validate(\.cold)?;give_up
#include "program.h"

FRAME __attribute__((cold, noreturn)) void give_up(const char *why)
{
	burn(BUSY_MS);
	quit();
}

FRAME void validate(int count)
{
	char scratch[100];

	keep(scratch);
	if (count > 0)
		give_up(scratch);
}

int main(int argc, char **argv)
{
	validate(argc);
}
