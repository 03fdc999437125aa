/* A C library's start as bionic had it up to Android 8, with no mark of a root. */
#include "../program.h"

FRAME void __libc_init(int (*main)(void))
{
	main();
	quit();
}
