// about: a fibre that a trampoline without CFI calls, at the very top of its stack
// build: gcc $CFLAGS '-DENTER="mov %1, %%rbx; jmp trampoline"' $SRC -o prog
// expect: trampoline;entry;spin
// end: root
#include "fibre-by-hand.c"

__asm__(".text; .type trampoline, @function; trampoline: call *%rbx; ud2; .size trampoline, . - trampoline");
