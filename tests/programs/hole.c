// about: a 40 KiB buffer that is never written leaves pages of the live stack absent
// build: gcc $CFLAGS -fno-stack-clash-protection $SRC -o prog
// expect: _start;.*;main;skip;roomy;spin
#include "program.h"

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void roomy(void)
{
	char untouched[40 << 10];

	keep(untouched);
	spin();
}

FRAME void skip(void)
{
	char touched_at_startup[12 << 10];

	keep(touched_at_startup);
	roomy();
}

int main(void)
{
	skip();
}
