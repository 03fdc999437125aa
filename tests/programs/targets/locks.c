/*
 * locks [park]: each thread sleeps in one way, and has that way's name. Once all sleep, the program
 * prints each name with the address of its futex, or 0, and then "ready". With "park" it waits for
 * the end of its input. Then it wakes them. A way that the kernel lacks is left out.
 *
 * locks naps COUNT: sleeps that often, for 50 microseconds.
 */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL_FUTEX_TIME64 422
#define CALL_FUTEX_WAITV 449
#define CALL_FUTEX_WAIT 455
#define PRIVATE_32_BITS (FUTEX_PRIVATE_FLAG | 2)
#define HOUR_S 3600

pthread_mutex_t *library_mutex_address(void);

pthread_mutex_t zeroed_mutex, inheriting_mutex;
pthread_mutex_t recursive_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_mutex_t mangled_mutex __asm__("_ZN4bank5vaultE");
static _Alignas(64) union {
	pthread_mutex_t mutex;
	char line[64];
} shards[4];
uint32_t timed_word, time64_word, new_word, single_word, vector_words[2], changed_words[2];
static int pipe_ends[2];

struct way {
	const char *name;
	void (*sleep)(void *futex);
	void *futex;
	pthread_t thread;
	atomic_int tid;
	atomic_int has_ended;
};

static void lock(void *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
}

static void wait_with_timeout(void *word)
{
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ HOUR_S });
}

static void wait_with_time64(void *word)
{
	if (sizeof(long) == sizeof(uint32_t))
		syscall(CALL_FUTEX_TIME64, word, FUTEX_WAIT_PRIVATE, 0, (int64_t[]){ HOUR_S, 0 });
}

static void wait_by_new_call(void *word)
{
	syscall(CALL_FUTEX_WAIT, word, 0L, (unsigned long)UINT32_MAX, PRIVATE_32_BITS, NULL, 0);
}

static void wait_for_vector(void *words, int count)
{
	const uint64_t vector[2][3] = { { 0, (uintptr_t)words, PRIVATE_32_BITS },
					{ 0, (uintptr_t)words + sizeof(uint32_t),
					  PRIVATE_32_BITS } };

	syscall(CALL_FUTEX_WAITV, vector, count, 0, NULL, 0);
}

static void wait_for_single(void *word)
{
	wait_for_vector(word, 1);
}

static void wait_for_either(void *words)
{
	wait_for_vector(words, 2);
}

/* Its arguments look like those of FUTEX_WAIT_BITSET, and it is restarted in the same way. */
static void wait_for_pipe(void *unused)
{
	struct pollfd ends[FUTEX_WAIT_BITSET];

	for (int i = 0; i < FUTEX_WAIT_BITSET; i++)
		ends[i] = (struct pollfd){ pipe_ends[0], POLLIN };
	poll(ends, FUTEX_WAIT_BITSET, 1000 * HOUR_S);
}

static void *run(void *argument)
{
	struct way *way = argument;

	prctl(PR_SET_NAME, way->name);
	way->tid = (int)syscall(SYS_gettid);
	way->sleep(way->futex);
	way->has_ended = 1;
	return NULL;
}

static int has_in_proc(int tid, const char *name, const char *words)
{
	char text[256];
	FILE *file;
	size_t size;

	snprintf(text, sizeof(text), "/proc/%d/%s", tid, name);
	file = fopen(text, "r");
	if (!file)
		return 0;
	size = fread(text, 1, sizeof(text) - 1, file);
	text[size] = '\0';
	fclose(file);
	return strstr(text, words) != NULL;
}

/* The state is set before the thread leaves its CPU. Its call's arguments are shown only after. */
static int is_asleep(int tid)
{
	return has_in_proc(tid, "stat", ") S ") && has_in_proc(tid, "syscall", " 0x");
}

static void start(struct way *way)
{
	if (way->sleep == lock)
		pthread_mutex_lock(way->futex);
	pthread_create(&way->thread, NULL, run, way);
	while (!way->has_ended && !is_asleep(way->tid))
		usleep(1000);
	if (!way->has_ended)
		printf("%s %lx\n", way->name, (unsigned long)way->futex);
}

static inline __attribute__((always_inline)) void unlock(struct way *way)
{
	pthread_mutex_unlock(way->futex);
}

static __attribute__((noinline)) void release(struct way *way)
{
	uint32_t *word = (uint32_t *)way->futex + (way->sleep == wait_for_either);

	if (way->sleep == lock) {
		unlock(way);
	} else if (way->sleep == wait_for_pipe) {
		close(pipe_ends[1]);
	} else {
		if (way->futex == changed_words)
			changed_words[0] = 1;
		*word = 1;
		syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
	}
	pthread_join(way->thread, NULL);
}

/* A child waits for its own mutex, at the same address as its parent's. */
static void let_twin_wait(pthread_mutex_t *mutex)
{
	struct way twin = { "twin", lock, mutex };

	if (fork()) {
		wait(NULL);
		return;
	}
	start(&twin);
	release(&twin);
	exit(0);
}

static int nap(int count)
{
	prctl(PR_SET_TIMERSLACK, 1);
	while (count--)
		usleep(50);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_mutex_t *heap_mutex = calloc(1, sizeof(*heap_mutex));
	struct way ways[] = {
		{ "zeroed", lock, &zeroed_mutex },
		{ "recursive", lock, &recursive_mutex },
		{ "inheriting", lock, &inheriting_mutex },
		{ "mangled", lock, &mangled_mutex },
		{ "shard", lock, &shards[3].mutex },
		{ "library", lock, library_mutex_address() },
		{ "heap", lock, heap_mutex },
		{ "timed", wait_with_timeout, &timed_word },
		{ "time64", wait_with_time64, &time64_word },
		{ "new", wait_by_new_call, &new_word },
		{ "single", wait_for_single, &single_word },
		{ "either", wait_for_either, vector_words },
		{ "both", wait_for_either, changed_words },
		{ "pipe", wait_for_pipe },
	};
	const size_t count = sizeof(ways) / sizeof(ways[0]);
	pthread_mutexattr_t inherits;

	if (argc > 2)
		return nap(atoi(argv[2]));
	let_twin_wait(heap_mutex);
	pthread_mutexattr_init(&inherits);
	pthread_mutexattr_setprotocol(&inherits, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(&inheriting_mutex, &inherits) || pipe(pipe_ends))
		return 1;
	for (size_t i = 0; i < count; i++)
		start(&ways[i]);
	puts("ready");
	fflush(stdout);
	while (argc > 1 && getchar() != EOF)
		continue;
	for (size_t i = 0; i < count; i++)
		release(&ways[i]);
	return 0;
}
