// about: a stripped library with neither CFI nor frame pointers, and stale return addresses
// build: gcc $CFLAGS $NO_CFI -shared -fPIC -s $PARTS/vendor.c -o libblob.so
// build: gcc $CFLAGS $SRC -L. -lblob -Wl,-rpath,$PWD,-z,now -o prog
// expect: _start;.*;main;render;draw;\[libblob.so\];\[libblob.so\];on_vertex
#include "program.h"

void draw(void (*callback)(void));

FRAME void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	keep(NULL);
}

FRAME void on_vertex(void)
{
	burn(BUSY_MS);
}

/* Its CFI rests on the frame pointer, which the library saves and then uses as it likes. */
FRAME void render(int size)
{
	char scratch[size];

	keep(scratch);
	litter(100);
	draw(on_vertex);
}

int main(int argc, char **argv)
{
	render(argc);
}
