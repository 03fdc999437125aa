// about: gold's layout, at a fixed address
// build: gcc $CFLAGS -fuse-ld=gold -no-pie $SRC -o prog
// expect: _start;.*;main;outer;inner;spin
// end: root
#include "plain.c"
