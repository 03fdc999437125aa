/*
 * depths PLACE FRAMES FRAME_BYTES [THREADS [sleep]] spins, or sleeps, under so many frames.
 *
 * PLACE is main, thread, or fork for the child of a thread. Or it is a fibre, 2 MiB below a thread
 * pointer and in the same mapping: main-fibre, thread-fibre or fork-fibre.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define MIB (1 << 20)

static int frames, frame_bytes, sleeps;

/* -DSTORAGE=__thread puts this just below the main thread's control block. */
#ifndef STORAGE
#define STORAGE
#endif
static STORAGE char pool[4 * MIB] __attribute__((aligned(4096)));

FRAME static void spin(void)
{
	struct timespec used;

	do {
		for (volatile int i = 0; i < 100000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (!used.tv_sec && used.tv_nsec < 500000000);
}

FRAME static void descend(int left)
{
	volatile char *locals = alloca(frame_bytes);

	locals[0] = 1;
	if (left > 1)
		descend(left - 1);
	else if (sleeps)
		usleep(200000);
	else
		spin();
	locals[0] = 2;
}

FRAME static void work(void)
{
	descend(frames);
	__asm__ volatile("");
}

static void *on_own_stack(void *unused)
{
	work();
	return unused;
}

static void *on_fibre(void *unused)
{
	static ucontext_t fibre, back;

	getcontext(&fibre);
	fibre.uc_stack = (stack_t){ .ss_sp = pool + MIB, .ss_size = MIB };
	fibre.uc_link = &back;
	makecontext(&fibre, work, 0);
	swapcontext(&back, &fibre);
	return unused;
}

static void *in_child(void *is_fibre)
{
	if (fork() == 0) {
		(is_fibre ? on_fibre : on_own_stack)(NULL);
		_exit(0);
	}
	wait(NULL);
	return NULL;
}

static void in_threads(int count, void *(*run)(void *), char *stack)
{
	pthread_t threads[count];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 * MIB);
	if (stack)
		pthread_attr_setstack(&attributes, stack, MIB);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], &attributes, run, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *place = argv[1];

	frames = atoi(argv[2]);
	frame_bytes = atoi(argv[3]);
	sleeps = argc > 5;
	if (!strcmp(place, "main"))
		on_own_stack(NULL);
	else if (!strcmp(place, "thread"))
		in_threads(argc > 4 ? atoi(argv[4]) : 1, on_own_stack, NULL);
	else if (!strcmp(place, "fork"))
		in_threads(1, in_child, NULL);
	else if (!strcmp(place, "main-fibre"))
		on_fibre(NULL);
	else if (!strcmp(place, "thread-fibre"))
		in_threads(1, on_fibre, pool + 3 * MIB);
	else
		in_child(pool);
	return 0;
}
