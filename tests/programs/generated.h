/* For the test programs that stand in for a JIT compiler. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Copies the code between two labels into executable memory that belongs to no file. */
static inline char *copy_to_executable_memory(const char *start, const char *end)
{
	size_t size = (uintptr_t)end - (uintptr_t)start;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		exit(1);
	memcpy(code, start, size);
	__builtin___clear_cache(code, code + size);
	return code;
}
