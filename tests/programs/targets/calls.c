/*
 * Calls functions that end in each way, a known number of times. It is built with tail calls. As C++
 * it also throws. With an argument it makes fewer calls, under uretprobes.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "program.h"
#include "uretprobe.h"

#ifdef __cplusplus
#define FUNCTION extern "C" FRAME
#else
#define FUNCTION FRAME
#endif
#define NO_TAIL_CALL __asm__ volatile("")

static volatile int sink;
static jmp_buf escape;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

FUNCTION void nap(int ms)
{
	usleep(1000 * ms);
	NO_TAIL_CALL;
}

/* Each level waits for a millisecond of its own. */
FUNCTION void recurse(int depth)
{
	nap(1);
	if (depth > 1)
		recurse(depth - 1);
	NO_TAIL_CALL;
}

FUNCTION void ends_in_own(int ms)
{
	sink = 1;
	nap(ms);
}

FUNCTION int ends_in_library(int ms)
{
	sink = 2;
	return usleep(1000 * ms);
}

FUNCTION void ends_in_pointer(void (*function)(int), int ms)
{
	sink = 3;
	function(ms);
}

FUNCTION void may_leave(int how)
{
#ifdef __cplusplus
	if (how == 1)
		throw how;
#endif
	if (how)
		longjmp(escape, 1);
	nap(1);
	NO_TAIL_CALL;
}

/* Its first instruction is the head of a loop. */
FUNCTION void count_down(volatile int *left)
{
	while (--*left)
		;
}

FUNCTION void *in_thread(void *unused)
{
	recurse(3);
	return NULL;
}

FUNCTION void tail_calls(void)
{
	ends_in_own(2);
	ends_in_library(2);
	ends_in_pointer(nap, 2);
	nap(0);
	NO_TAIL_CALL;
}

FUNCTION int leave_in_every_way(void)
{
	volatile int left = 0;

	for (volatile int how = 0; how < 6; how = how + 1) {
#ifdef __cplusplus
		try {
#endif
			if (!setjmp(escape))
				may_leave(how % 3);
			else
				left = left + 1;
#ifdef __cplusplus
		} catch (int) {
			left = left + 1;
		}
#endif
	}
	return left;
}

FUNCTION void slow(void)
{
	long start_ns = now_ns();

	nap(300);
	printf("%ld\n", now_ns() - start_ns);
}

int main(int argc, char **argv)
{
	volatile int rounds = 5;
	pthread_t threads[4];

	if (argc > 1) {
		probe_return((void *)nap);
		probe_return((void *)recurse);
		probe_return((void *)ends_in_own);
		probe_return((void *)ends_in_library);
		probe_return((void *)ends_in_pointer);
		recurse(3);
		tail_calls();
		return 0;
	}
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, in_thread, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	tail_calls();
	count_down(&rounds);
	slow();
	return leave_in_every_way() != 4;
}
