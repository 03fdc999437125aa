/*
 * Stands in for C++'s operators, and for C23's frees that take a size.
 *
 * Those of jemalloc, tcmalloc and mimalloc do not go through malloc(), so their blocks are counted
 * here. Any others are passed on, and counted when they call it.
 *
 * None has over three parameters, and all go in registers. So each passes on three.
 */
#include <malloc.h>
#include <stdlib.h>

#include "preload/next.h"
#include "preload/sampling.h"

typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *block, size_t second, size_t third);

static inline void *pass_new(enum next_number number, bool is_aligned, size_t size, size_t second,
			     size_t third)
{
	const struct next_function *function = next_function(number);
	new_operator *real = function->address;
	struct thread *self;

	if (RARELY(!real))
		return is_aligned ? memalign(second, size ?: 1) : malloc(size ?: 1);
	if (!function->is_allocators)
		return real(size, second, third);
	self = sampling_begin();
	return sampling_end(self, real(size, second, third), size);
}

static inline void pass_delete(enum next_number number, void *block, size_t second, size_t third)
{
	const struct next_function *function = next_function(number);
	delete_operator *real = function->address;

	if (function->is_allocators)
		sampling_free(block);
	if (real)
		real(block, second, third);
	else
		free(block);
}

/* The names in C differ from the symbols, which a header may declare with their true types. */
#define DEFINE_NEW(name, is_aligned)                                           \
	EXPORTED new_operator own_##name __asm__(#name);                       \
	void *own_##name(size_t size, size_t second, size_t third)             \
	{                                                                      \
		return pass_new(NEXT_##name, is_aligned, size, second, third); \
	}
#define DEFINE_PLAIN_NEW(name) DEFINE_NEW(name, false)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, true)

#define DEFINE_DELETE(name)                                       \
	EXPORTED delete_operator own_##name __asm__(#name);       \
	void own_##name(void *block, size_t second, size_t third) \
	{                                                         \
		pass_delete(NEXT_##name, block, second, third);   \
	}

NEXT_NEW_OPERATORS(DEFINE_PLAIN_NEW)
NEXT_ALIGNED_NEW_OPERATORS(DEFINE_ALIGNED_NEW)
NEXT_DELETE_OPERATORS(DEFINE_DELETE)
