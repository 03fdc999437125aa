/* A library that frees by jemalloc's own function if there is one, as BoringSSL does. */
#include <stdlib.h>

#define SIZE 20011

__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);

__attribute__((constructor)) static void drop_sized(void)
{
	void *volatile block = malloc(SIZE);

	if (sdallocx)
		sdallocx(block, SIZE, 0);
	else
		free(block);
}
