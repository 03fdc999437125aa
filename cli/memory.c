#include "cli/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

#define MESSAGE "out of memory, so any output is incomplete"

static atomic_bool has_run_out;

struct error *memory_check(void)
{
	return atomic_exchange(&has_run_out, false) ? error_new(ENOMEM, MESSAGE) : NULL;
}

/* A sanitizer brings its own allocator, and its own account of a crash. */
#ifndef WITH_SANITIZER

static void explain_crash(int number)
{
	static const char message[] = "dwprof: " MESSAGE "\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

static void *watch(void *block, bool was_wanted)
{
	if (unlikely(!block && was_wanted)) {
		has_run_out = true;
		signal(SIGSEGV, explain_crash);
		signal(SIGABRT, explain_crash);
	}
	return block;
}

#ifdef WITH_WRAPPED_ALLOCATOR
/* A static program has no next definition, so the linker's --wrap provides these names. */
#define OURS(name) __wrap_##name
#define THEIRS(name) __real_##name
typeof(malloc) OURS(malloc), THEIRS(malloc);
typeof(calloc) OURS(calloc), THEIRS(calloc);
typeof(realloc) OURS(realloc), THEIRS(realloc);
#else
#define OURS(name) name
#define THEIRS(name) ((typeof(&(name)))find_next(&next_##name, #name))

static void *_Atomic next_malloc, *_Atomic next_calloc, *_Atomic next_realloc;

/* dlsym() has allocated nothing since glibc 2.34, so it does not come back here. */
static void *find_next(void *_Atomic *next, const char *name)
{
	if (unlikely(!*next))
		*next = dlsym(RTLD_NEXT, name);
	return *next;
}
#endif

void *OURS(malloc)(size_t size)
{
	return watch(THEIRS(malloc)(size), size);
}

void *OURS(calloc)(size_t nmemb, size_t size)
{
	return watch(THEIRS(calloc)(nmemb, size), nmemb && size);
}

void *OURS(realloc)(void *ptr, size_t size)
{
	return watch(THEIRS(realloc)(ptr, size), size);
}

#endif
