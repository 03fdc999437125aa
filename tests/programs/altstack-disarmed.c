// about: nested handlers on a stack that the kernel has forgotten, by SS_AUTODISARM
// build: gcc $CFLAGS -DNESTED '-DSTACK_FLAGS=(1U << 31)' $SRC -o prog
// expect: _start;.*;main;work;wait_here;[^;]+;handler;.*raise;.*;nested_handler;spin
#include "altstack.c"
