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

static NOT_INLINE void *watch_new(size_t size, size_t second, size_t third, enum next_number number,
				  bool is_aligned)
{
	const struct next_function *function = next_function(number);
	new_operator *real = function->address;
	struct thread *self;

	if (RARELY(!real))
		return is_aligned ? memalign(second, size ?: 1) : malloc(size ?: 1);
	self = sampling_begin();
	return sampling_end(self, real(size, second, third), size);
}

static NOT_INLINE void watch_delete(void *block, size_t second, size_t third,
				    enum next_number number)
{
	delete_operator *real = next_function(number)->address;

	sampling_free(block);
	if (real)
		real(block, second, third);
	else
		free(block);
}

/* The next operator if it is known to leave the work to malloc() or free(), or else NULL. */
static inline void *forwarder(enum next_number number)
{
	return next.functions[number].is_allocators ? NULL : next.functions[number].address;
}

/* The names in C differ from the symbols, which a header may declare with their true types. */
#define DEFINE_NEW(name, is_aligned)                                                   \
	EXPORTED new_operator own_##name __asm__(#name);                               \
	void *own_##name(size_t size, size_t second, size_t third)                     \
	{                                                                              \
		new_operator *real = forwarder(NEXT_##name);                           \
                                                                                       \
		return real ? real(size, second, third)                                \
			    : watch_new(size, second, third, NEXT_##name, is_aligned); \
	}
#define DEFINE_PLAIN_NEW(name) DEFINE_NEW(name, false)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, true)

#define DEFINE_DELETE(name)                                              \
	EXPORTED delete_operator own_##name __asm__(#name);              \
	void own_##name(void *block, size_t second, size_t third)        \
	{                                                                \
		delete_operator *real = forwarder(NEXT_##name);          \
                                                                         \
		if (real)                                                \
			real(block, second, third);                      \
		else                                                     \
			watch_delete(block, second, third, NEXT_##name); \
	}

NEXT_NEW_OPERATORS(DEFINE_PLAIN_NEW)
NEXT_ALIGNED_NEW_OPERATORS(DEFINE_ALIGNED_NEW)
NEXT_DELETE_OPERATORS(DEFINE_DELETE)
