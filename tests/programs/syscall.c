// about: samples taken in the kernel keep their user stack
// build: gcc $CFLAGS $SRC -o prog
// module: [kernel.kallsyms]
// expect: _start;.*;main;drain(;.*)?
#include <fcntl.h>

#include "program.h"

static char bytes[1 << 16];

FRAME void drain(int fd)
{
	while (cpu_ms() < BUSY_MS) {
		if (read(fd, bytes, sizeof(bytes)) < 0)
			abort();
	}
}

int main(void)
{
	drain(open("/dev/urandom", O_RDONLY));
}
