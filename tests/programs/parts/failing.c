/*
 * A library to preload, which makes the C library fail as the environment says:
 *   FAIL_ALLOCATION=N  the Nth allocation fails; for N = 0 none does, and their count is printed
 *   FAIL_ONWARD        so do all later ones
 *   CRASH_LATER        the allocation after it raises SIGSEGV
 *   WRITE_AT_MOST=N    write() takes at most N bytes, and every other call is interrupted
 * The programs that the process starts are left alone.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A sanitizer's function, if there is one. */
#define NEXT(name)                                        \
	({                                                \
		static typeof(name) *next;                \
		next ?: (next = dlsym(RTLD_NEXT, #name)); \
	})

static long allocation_count, failing, write_count, write_limit;
static bool fails_onward, crashes_later;
static pid_t own_pid;

static long setting(const char *name, long otherwise)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : otherwise;
}

__attribute__((constructor)) static void start(void)
{
	failing = setting("FAIL_ALLOCATION", -1);
	fails_onward = getenv("FAIL_ONWARD");
	crashes_later = getenv("CRASH_LATER");
	write_limit = setting("WRITE_AT_MOST", 0);
	unsetenv("LD_PRELOAD");
	own_pid = getpid();
}

__attribute__((destructor)) static void finish(void)
{
	if (!failing)
		fprintf(stderr, "allocations: %ld\n", allocation_count);
}

static bool fails(void)
{
	long number;

	if (getpid() != own_pid)
		return false;
	number = __atomic_add_fetch(&allocation_count, 1, __ATOMIC_RELAXED);
	if (crashes_later && number == failing + 1)
		raise(SIGSEGV);
	if (failing <= 0 || (fails_onward ? number < failing : number != failing))
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : NEXT(realloc)(ptr, size);
}

ssize_t write(int fd, const void *buf, size_t n)
{
	struct stat file;

	/* The counters that threads wake each other with take eight bytes or none. */
	if (!write_limit || fstat(fd, &file) || !(S_ISREG(file.st_mode) || S_ISFIFO(file.st_mode)))
		return NEXT(write)(fd, buf, n);
	if (__atomic_add_fetch(&write_count, 1, __ATOMIC_RELAXED) % 2) {
		errno = EINTR;
		return -1;
	}
	return NEXT(write)(fd, buf, n < (size_t)write_limit ? n : (size_t)write_limit);
}
