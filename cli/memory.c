#include "cli/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

#define MESSAGE "out of memory, so any output is incomplete"

/* A smaller block comes from a heap, which may keep this many free bytes at its end. */
#define OWN_MAPPING_BYTES (4 * MIB)
#define KEPT_FREE_BYTES (16 * MIB)

static atomic_bool has_run_out;

void memory_keep_freed(void)
{
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
}

struct error *memory_check(void)
{
	return atomic_exchange(&has_run_out, false) ? error_new(ENOMEM, MESSAGE) : NULL;
}

/* A sanitizer brings its own allocator. */
#ifndef WITH_SANITIZER

#ifdef WITH_WRAPPED_ALLOCATOR
/* A static program has no next definition, so the linker's --wrap provides these names. */
#define OURS(name) __wrap_##name
#define THEIRS(name) __real_##name
typeof(malloc) OURS(malloc), THEIRS(malloc);
typeof(calloc) OURS(calloc), THEIRS(calloc);
typeof(realloc) OURS(realloc), THEIRS(realloc);

/* Nor can it tell its own code from a library's. */
#define IS_OWN_CODE(address) false
#else
#define OURS(name) name
#define THEIRS(name) ((typeof(&(name)))find_next(&next_##name, #name))

/* The linker defines these around the program's code. */
extern const char code_start[] __asm__("__executable_start"), code_end[] __asm__("etext");
#define IS_OWN_CODE(address) ((address) >= code_start && (address) < code_end)

static void *_Atomic next_malloc, *_Atomic next_calloc, *_Atomic next_realloc;

/* dlsym() has allocated nothing since glibc 2.34, so it does not come back here. */
static void *find_next(void *_Atomic *next, const char *name)
{
	if (unlikely(!*next))
		*next = dlsym(RTLD_NEXT, name);
	return *next;
}
#endif

static void *watch(void *block, bool was_wanted, const char *caller)
{
	static const char message[] = "dwprof: " MESSAGE "\n";

	if (block || !was_wanted)
		return block;
	if (!IS_OWN_CODE(caller)) {
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
		quick_exit(EXIT_FAILURE);
	}
	has_run_out = true;
	return NULL;
}

void *OURS(malloc)(size_t size)
{
	return watch(THEIRS(malloc)(size), size, __builtin_return_address(0));
}

void *OURS(calloc)(size_t nmemb, size_t size)
{
	return watch(THEIRS(calloc)(nmemb, size), nmemb && size, __builtin_return_address(0));
}

void *OURS(realloc)(void *ptr, size_t size)
{
	return watch(THEIRS(realloc)(ptr, size), size, __builtin_return_address(0));
}

#endif
