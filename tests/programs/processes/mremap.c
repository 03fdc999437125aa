// about: code that mremap() has moved, of which the kernel sends no record
// build: gcc $CFLAGS -DWORK=work -DPAD=24 -shared -fPIC $PARTS/plugin.c -o lib.so
// build: gcc $CFLAGS $SRC -o prog
// attach: ./prog
// expect: _start;.*;main;entry;work
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#include "program.h"

int main(void)
{
	size_t size = sysconf(_SC_PAGESIZE);
	char *entry = dlsym(dlopen("./lib.so", RTLD_NOW), "entry");
	char *page = entry - (uintptr_t)entry % size;
	char *target = mmap(NULL, 64 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ready();
	while (access("dwprof.data", F_OK))
		usleep(1000);
	target = mremap(page, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target + 32 * size);
	for (;;)
		((void (*)(long))(target + (entry - page)))(BUSY_MS);
}
