// about: an entry that is a function in C, whose CFI gives it a caller, as older NDKs link in
// build: gcc $CFLAGS -shared -fPIC -nostdlib $PARTS/libc_init.c -o libinit.so
// build: gcc $CFLAGS $KEEP_FP -fPIE -pie -nostdlib $SRC libinit.so -Wl,-rpath,$PWD -o prog
// expect: _start;__libc_init;main;spin
// end: root
#include "program.h"

void __libc_init(int (*main)(void));

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME int main(void)
{
	spin();
	return 0;
}

FRAME __attribute__((force_align_arg_pointer)) void _start(void)
{
	__libc_init(main);
	__builtin_trap();
}
