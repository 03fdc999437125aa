/*
 * Allocates in every way, each in a function of its own with a size of its own. As C++ it also uses
 * the operators. Its first argument says what else to do:
 *
 *	all	nothing
 *	paced	all that for each line of its input, and print a line after each
 *	shares	allocate many small blocks, in a pattern that repeats, and a few large ones
 *	many	hold 40,000 blocks of 8 bytes at once, and free all but the last 100
 *	family	leak in a child, and run itself with "leak" in several ways
 *	orphan	wait for a line of its input, and then do as for "all" and "family"
 */
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

#ifdef __cplusplus
#include <new>
#define SITE extern "C" FRAME
#else
#define SITE FRAME
#endif

static volatile size_t too_much = SIZE_MAX / 2 + 4096;

/* Keeps the compiler from dropping or merging the calls. */
static inline void *used(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

static void require(int condition)
{
	if (!condition)
		abort();
}

SITE void keep_malloc(void)
{
	used(malloc(1001)); /* the leaking line */
}

SITE void keep_calloc(void)
{
	used(calloc(2, 501));
}

SITE void keep_aligned(void)
{
	void *block;

	require(!posix_memalign(&block, 256, 1003));
	used(block);
	used(memalign(128, 2000));
	used(aligned_alloc(64, 4096));
}

SITE void drop_all(void)
{
	void *block;

	free(used(malloc(100)));
	free(used(calloc(10, 20)));
	free(used(memalign(128, 400)));
	require(!posix_memalign(&block, 256, 800));
	free(used(block));
	free(used(NULL));
	require(!used(malloc(too_much)));
}

SITE void *first_size(void)
{
	return used(malloc(50));
}

SITE void keep_moved(void)
{
	used(realloc(first_size(), 3000000));
}

SITE void keep_from_null(void)
{
	used(realloc(used(NULL), 1004));
}

SITE void keep_unresized(void)
{
	require(!used(realloc(used(malloc(1005)), too_much)));
}

SITE void drop_resized(void)
{
	void *block = used(malloc(1006));

	require(!used(realloc(used(block), too_much)));
	free(used(realloc(used(block), 1000)));
	free(used(realloc(used(malloc(10)), 0)));
}

static void *free_there(void *block)
{
	free(block);
	return NULL;
}

SITE void *drop_elsewhere(void)
{
	return used(malloc(1007));
}

#ifdef __cplusplus
SITE void drop_new(void)
{
	operator delete(used(operator new(100)), 100);
	operator delete[](used(operator new[](200, std::nothrow)));
	operator delete(used(operator new(512, std::align_val_t(256))), std::align_val_t(256));
}

SITE void keep_new(void)
{
	used(operator new(1008));
	used(operator new[](2000));
}

/* Debian's mimalloc is built as C, and its operator ends the program instead. */
static void fail_new(void)
{
	try {
		require(getenv("NEW_CANNOT_THROW") || !used(operator new(too_much)));
	} catch (const std::bad_alloc &) {
	}
}
#endif

static void allocate_all(void)
{
	pthread_t thread;

#ifdef __cplusplus
	fail_new();
	drop_new();
	keep_new();
#endif
	keep_malloc();
	keep_calloc();
	keep_aligned();
	drop_all();
	keep_moved();
	keep_from_null();
	keep_unresized();
	drop_resized();
	require(!pthread_create(&thread, NULL, free_there, drop_elsewhere()));
	pthread_join(thread, NULL);
}

SITE void drop_tiny(void)
{
	for (int i = 0; i < 32; i++)
		free(used(malloc(32)));
}

SITE void drop_small(void)
{
	free(used(malloc(3072)));
}

SITE void keep_large(void)
{
	used(malloc(1 << 19));
}

/* A round is 4096 bytes, so a fixed interval of a power of two would always hit the same site. */
static void allocate_shares(void)
{
	for (int i = 0; i < 32768; i++) {
		drop_tiny();
		drop_small();
	}
	for (int i = 0; i < 10; i++)
		keep_large();
}

SITE void keep_some_of_many(void)
{
	static void *blocks[40000];

	for (int i = 0; i < 40000; i++)
		blocks[i] = used(malloc(8));
	for (int i = 0; i < 40000 - 100; i++)
		free(blocks[i]);
}

SITE void keep_in_child(void)
{
	used(malloc(1009));
}

SITE void keep_until_exec(void)
{
	used(malloc(1010));
}

static void run_child(char *self, int way, void *parents)
{
	char *words[] = { self, (char *)"leak", NULL }, *nothing[] = { NULL };

	free(parents);
	if (way == 0) {
		keep_in_child();
		_exit(0);
	}
	keep_until_exec();
	for (int fd = 3; way == 1 && fd < 1024; fd++)
		close(fd);
	if (way == 1)
		execl(self, self, "leak", NULL);
	execve(self, words, nothing);
	_exit(1);
}

static void wait_for(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child && status == 0);
}

static void start_family(char *self)
{
	char *words[] = { self, (char *)"leak", NULL };
	void *block = drop_elsewhere();
	pid_t child;

	for (int way = 0; way < 3; way++) {
		child = fork();
		if (!child)
			run_child(self, way, block);
		wait_for(child);
	}
	free(block);
	require(!posix_spawn(&child, self, NULL, NULL, words, environ));
	wait_for(child);
}

static int say_and_wait(void)
{
	char byte;

	return write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 1;
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	const int is_orphan = !strcmp(mode, "orphan") && say_and_wait();

	while (!strcmp(mode, "paced") && say_and_wait())
		allocate_all();
	if (is_orphan || !strcmp(mode, "all"))
		allocate_all();
	if (is_orphan || !strcmp(mode, "family"))
		start_family(argv[0]);
	if (!strcmp(mode, "shares"))
		allocate_shares();
	if (!strcmp(mode, "many"))
		keep_some_of_many();
	if (!strcmp(mode, "leak"))
		keep_malloc();
	return is_orphan && write(STDOUT_FILENO, "done\n", 5) != 5;
}
