/* Runs code as Android's runtime does: from the second half of a memfd whose descriptor is gone. */
#include <string.h>
#include <sys/mman.h>

#include "program.h"

#define HALF (64 * 1024)

/* It calls its argument from a frame of its own, and keeps no frame pointer. */
#ifdef __x86_64__
static const unsigned char code[] = { 0x48, 0x83, 0xec, 0x28, 0xff, 0xd7,
				      0x48, 0x83, 0xc4, 0x28, 0xc3 };
#else
static const unsigned code[] = { 0xd10083ff, 0xf9000ffe, 0xd63f0000,
				 0xf9400ffe, 0x910083ff, 0xd65f03c0 };
#endif

FRAME void spin(void)
{
	burn(BUSY_MS);
}

int main(void)
{
	int fd = memfd_create("jit-cache", 0);
	void (*compiled)(void (*)(void));

	ftruncate(fd, 2 * HALF);
	pwrite(fd, code, sizeof(code), HALF);
	compiled = mmap(NULL, HALF, PROT_READ | PROT_EXEC, MAP_SHARED, fd, HALF);
	close(fd);
	compiled(spin);
}
