// about: the handler of a call to memory that is not mapped
// build: gcc $CFLAGS -DADDRESS=0x123456780 $SRC -o prog
// expect: _start;.*;main;caller;\[unknown\];[^;]+;handler
#include "null-call.c"
