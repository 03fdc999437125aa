// about: a static program, which has no .eh_frame_hdr
// build: gcc $CFLAGS -static $SRC -o prog
// expect: _start;.*;main;outer;inner;spin
// end: root
#include "plain.c"
