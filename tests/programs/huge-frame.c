// about: two frames of 110 KiB each, one of them mostly untouched
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;filled;untouched;spin
#include <string.h>

#include "program.h"

#define FRAME_BYTES (110 * 1024)

FRAME void spin(void)
{
	burn(BUSY_MS / 2);
}

FRAME void untouched(void)
{
	char local[FRAME_BYTES];

	keep(local);
	spin();
}

FRAME void filled(void)
{
	char local[FRAME_BYTES];

	memset(local, 0xff, sizeof(local));
	keep(local);
	untouched();
}

int main(void)
{
	filled();
}
