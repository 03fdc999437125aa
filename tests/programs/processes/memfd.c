// about: a library that is only in a memfd, and whose first mapping is trimmed as it loads
// build: gcc $CFLAGS -DWORK=work -DPAD=24 -shared -fPIC -Wl,-z,noseparate-code $PARTS/plugin.c -o lib
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;entry;work
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "program.h"

int main(void)
{
	int fd = memfd_create("plugin", 0);
	char path[32];
	void *library;

	sendfile(fd, open("lib", O_RDONLY), NULL, 1 << 20);
	unlink("lib");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	library = dlopen(path, RTLD_NOW);
	close(fd);
	((void (*)(long))dlsym(library, "entry"))(BUSY_MS);
}
