// about: a library with frame pointers and no CFI; CFI must take over again above it
// build: gcc $CFLAGS $NO_CFI $KEEP_FP -shared -fPIC $PARTS/vendor.c -o libblob.so
// build: gcc $CFLAGS $SRC -L. -lblob -Wl,-rpath,$PWD -o prog
// expect: _start;.*;main;render;draw;submit;shade;on_vertex
#include "blob.c"
