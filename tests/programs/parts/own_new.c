/* A plug-in that replaces C++'s operator new with one that puts a header before each block. */
#include <stdlib.h>

#define HEADER_SIZE 16

void *operator_new(size_t size) __asm__("_Znwm");

void *operator_new(size_t size)
{
	char *header = malloc(HEADER_SIZE + size);

	return header + HEADER_SIZE;
}

static void *volatile kept;

__attribute__((constructor)) static void keep_own(void)
{
	kept = operator_new(1000);
}
