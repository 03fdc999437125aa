// about: a fibre whose function would return to the start of another
// build: gcc $CFLAGS '-DENTER="push %2; jmp *%1"' $SRC -o prog
// expect: finished;entry;spin
// end: root
#include "fibre-by-hand.c"
