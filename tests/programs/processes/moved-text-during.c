// about: the program's code is replaced by an anonymous copy during the recording
// build: gcc $CFLAGS -shared -fPIC $PARTS/move_text.c -o libmove.so
// build: gcc $CFLAGS -no-pie $SRC ./libmove.so -o prog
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
	ready();
	while (access("dwprof.data", F_OK))
		usleep(1000);
	move_text(_start, etext, 0);
	serve();
}
