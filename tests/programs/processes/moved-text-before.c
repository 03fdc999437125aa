// about: the program's code was moved to anonymous memory before the attach
// build: gcc $CFLAGS -shared -fPIC $PARTS/move_text.c -o libmove.so
// build: gcc $CFLAGS $SRC ./libmove.so -o prog
// attach: ./prog
// expect: _start;.*;main;serve
#include "program.h"

extern char _start[], etext[];
void move_text(char *start, char *end, int with_mremap);

FRAME void serve(void)
{
	for (;;)
		burn(BUSY_MS);
}

int main(void)
{
	move_text(_start, etext, 1);
	ready();
	serve();
}
