/*
 * Puts an anonymous copy in the place of the program's code, as servers do to get huge pages. It
 * is a library, so that it is not among what it moves.
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

void move_text(char *start, char *end, int with_mremap)
{
	size_t page = sysconf(_SC_PAGESIZE), size;
	char *copy;

	start -= (uintptr_t)start % page;
	size = (end - start + page - 1) / page * page;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	madvise(copy, size, MADV_HUGEPAGE);
	memcpy(copy, start, size);
	if (with_mremap) {
		mprotect(copy, size, PROT_READ | PROT_EXEC);
		mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
	} else {
		start = mmap(start, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
		madvise(start, size, MADV_HUGEPAGE);
		memcpy(start, copy, size);
		mprotect(start, size, PROT_READ | PROT_EXEC);
	}
}
