/* Takes exactly 1,000 page faults in touch(), and then burns some CPU time in spin(). */
#include <sys/mman.h>

#include "program.h"

#define PAGES 1000

FRAME void touch(volatile char *memory, long page_size)
{
	for (long i = 0; i < PAGES; i++)
		memory[i * page_size] = 1;
}

FRAME void spin(void)
{
	burn(100);
}

int main(void)
{
	long page_size = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);
	touch(memory, page_size);
	spin();
}
