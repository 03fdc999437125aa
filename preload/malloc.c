/* Stands in for the C library's allocator. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/next.h"
#include "preload/sampling.h"

/* Some C libraries lack some of these functions, and their programs do not call them. */
#define ALLOCATE(name, size, ...)                                  \
	({                                                         \
		struct thread *self = sampling_begin();            \
                                                                   \
		sampling_end(self, NEXT(name)(__VA_ARGS__), size); \
	})

/* The headers' names for the parameters are reserved. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED void *malloc(size_t size)
{
	return ALLOCATE(malloc, size, size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return ALLOCATE(calloc, count * size, count, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(memalign, size, alignment, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, size, alignment, size);
}

EXPORTED void *valloc(size_t size)
{
	return ALLOCATE(valloc, size, size);
}

EXPORTED void *pvalloc(size_t size)
{
	return ALLOCATE(pvalloc, size, size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	struct thread *self = sampling_begin();
	const int code = NEXT(posix_memalign)(block, alignment, size);

	if (!code)
		sampling_end(self, *block, size);
	return code;
}

/* Another thread may get the old block's address before the call returns, so it is taken first. */
static inline uint64_t take_old_block(const void *old)
{
	return RARELY(blocks_may_have(old)) ? blocks_take(old) : HEAP_UNWATCHED;
}

/* A call that fails keeps the old block. For a size of 0, NULL means that it was freed. */
static inline void settle_old_block(uint64_t id, const void *old, bool has_failed)
{
	if (RARELY(id != HEAP_UNWATCHED) && has_failed)
		blocks_put_back(id, old);
	else if (RARELY(id != HEAP_UNWATCHED))
		sampling_tell_free(id);
}

EXPORTED void *realloc(void *old, size_t size)
{
	struct thread *self = sampling_begin();
	const uint64_t id = take_old_block(old);
	void *block = NEXT(realloc)(old, size);

	settle_old_block(id, old, !block && size);
	return sampling_end(self, block, size);
}

EXPORTED void *reallocarray(void *old, size_t count, size_t size)
{
	struct thread *self = sampling_begin();
	const uint64_t id = take_old_block(old);
	void *block = NEXT(reallocarray)(old, count, size);

	settle_old_block(id, old, !block && count && size);
	return sampling_end(self, block, count * size);
}

static COLD void free_slowly(void *block)
{
	sampling_free(block);
	NEXT(free)(block);
}

/* Either way is a tail call, so it needs no frame. */
EXPORTED void free(void *block)
{
	if (RARELY(blocks_may_have(block) || !next.is_known))
		free_slowly(block);
	else
		NEXT(free)(block);
}

/*
 * A library that is bound deep takes its malloc() from the C library, so the recorder must know.
 * The real function searches its caller's RUNPATH, so this must end in a tail call.
 */
EXPORTED void *dlopen(const char *path, int flags)
{
	__typeof__(&dlopen) real = NEXT(dlopen);

	if (flags & RTLD_DEEPBIND)
		sampling_tell_deep_binding();
	return real ? real(path, flags) : NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* AddressSanitizer's runtime would end a program in which another library comes before it. */
EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
