// about: a static program that relocates itself
// build: gcc $CFLAGS -static-pie $SRC -o prog
// expect: _start;.*;main;outer;inner;spin
// end: root
#include "plain.c"
