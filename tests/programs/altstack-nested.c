// about: a second signal within a handler on a thread's sigaltstack, which lies in another stack
// build: gcc $CFLAGS -DNESTED -DIN_THREAD -pthread $SRC -o prog
// expect: [^;]+;[^;]+;work;wait_here;[^;]+;handler;.*raise;.*;nested_handler;spin
#include "altstack.c"
