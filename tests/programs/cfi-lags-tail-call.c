// about: CFI that lags behind an epilogue which ends in a tail call, so that no return is in sight
// build: gcc $CFLAGS '-DTHEN="jmp finish"' $SRC -o prog
// expect: _start;.*;main;outer;middle;drain
#include "cfi-lags.c"

FRAME void nothing(void)
{
	__asm__ volatile("");
}

FRAME void finish(void)
{
	nothing();
}
