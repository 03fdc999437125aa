// about: a stripped library with CFI and no frame pointers, between the program and its callback
// build: gcc $CFLAGS -shared -fPIC -s $PARTS/vendor.c -o libblob.so
// build: gcc $CFLAGS $SRC -L. -lblob -Wl,-rpath,$PWD -o prog
// expect: _start;.*;main;render;draw;\[libblob.so\];\[libblob.so\];on_vertex
#include "program.h"

void draw(void (*callback)(void));

FRAME void on_vertex(void)
{
	burn(BUSY_MS);
}

FRAME void render(void)
{
	draw(on_vertex);
}

int main(void)
{
	render();
}
