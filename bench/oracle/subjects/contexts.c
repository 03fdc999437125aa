/* Leaves frames behind by setcontext, by siglongjmp from a handler, and by ending a thread. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "tests/programs/program.h"

static ucontext_t context;
static sigjmp_buf escape;
static volatile int rounds;

static FRAME void descend(int depth, void (*leave)(void))
{
	char bytes[depth * 40 + 1];

	if (depth)
		descend(depth - 1, leave);
	else
		leave();
	keep(bytes);
}

static FRAME void set_context(void)
{
	setcontext(&context);
	abort();
}

static FRAME void swap_context(void)
{
	ucontext_t abandoned;

	swapcontext(&abandoned, &context);
	abort();
}

static FRAME void on_signal(int number)
{
	siglongjmp(escape, 1);
}

static FRAME void raise_signal(void)
{
	raise(SIGUSR1);
}

static FRAME void end_thread(void)
{
	pthread_exit(NULL);
}

static FRAME void *in_thread(void *unused)
{
	descend(1, end_thread);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	getcontext(&context);
	if (++rounds < 5)
		descend(rounds, rounds % 2 ? set_context : swap_context);
	signal(SIGUSR1, on_signal);
	if (!sigsetjmp(escape, 1))
		descend(2, raise_signal);
	return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
