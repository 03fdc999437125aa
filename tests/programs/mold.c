// about: mold's layout
// build: gcc $CFLAGS -fuse-ld=mold $SRC -o prog
// expect: _start;.*;main;outer;inner;spin
// end: root
#include "plain.c"
