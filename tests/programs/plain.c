// about: no frame pointers anywhere
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;outer;inner;spin
#include "program.h"

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void inner(void)
{
	spin();
}

FRAME void outer(void)
{
	inner();
}

int main(void)
{
	outer();
}
