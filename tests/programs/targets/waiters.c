/*
 * Something for `dwprof stack` to look at. It prints its PID when it is ready.
 *
 *   still     threads that wait: deep down, in qsort, in a handler on a sigaltstack, in a fibre
 *   churn     threads that come and go
 *   signals   sends itself signals until its input ends, and then fails if one was lost
 *   vfork     sleeps uninterruptibly until its input ends
 *   headless  the main thread has exited
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "program.h"

#define STACK_BYTES (64 * 1024)

static sem_t arrived;

FRAME void rest(void)
{
	sem_post(&arrived);
	for (;;)
		pause();
}

FRAME void descend(int depth)
{
	char local[512];
	/* This is no signal's context, though it has a "stack" that reaches just above it. */
	_Alignas(16) char *decoy[5] = { [4] = local + 2048 };

	keep(decoy);
	if (depth > 1)
		descend(depth - 1);
	else
		rest();
}

FRAME void *deep(void *unused)
{
	pthread_setname_np(pthread_self(), "odd\n\033[0mname");
	descend(1000);
	return NULL;
}

FRAME int compare(const void *a, const void *b)
{
	rest();
	return 0;
}

FRAME void *sorting(void *unused)
{
	int numbers[8] = { 0 };

	qsort(numbers, 8, sizeof(int), compare);
	return NULL;
}

FRAME void handler(int number)
{
	rest();
}

FRAME void *signalled(void *unused)
{
	sigaltstack(&(stack_t){ malloc(STACK_BYTES), 0, STACK_BYTES }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, 0);
	raise(SIGUSR1);
	return NULL;
}

FRAME void fibre(void)
{
	rest();
}

FRAME void *switching(void *unused)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ malloc(STACK_BYTES), 0, STACK_BYTES };
	makecontext(&context, fibre, 0);
	setcontext(&context);
	return NULL;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
	return thread;
}

static void *brief(void *unused)
{
	return NULL;
}

static void *churn(void *unused)
{
	for (;;)
		pthread_join(start(brief), NULL);
}

static volatile sig_atomic_t received;

static void count(int number)
{
	received = 1;
}

static void *send_signals(void *unused)
{
	signal(SIGUSR2, count);
	for (;;) {
		received = 0;
		raise(SIGUSR2);
		if (!received)
			_exit(1);
	}
}

int main(int argc, char **argv)
{
	void *(*const waiters[])(void *) = { deep, sorting, signalled, switching };
	char byte;

	sem_init(&arrived, 0, 0);
	for (int i = 0; i < 4 && (!strcmp(argv[1], "still") || !strcmp(argv[1], "headless")); i++) {
		start(waiters[i]);
		sem_wait(&arrived);
	}
	for (int i = 0; i < 3 && !strcmp(argv[1], "churn"); i++)
		start(churn);
	if (!strcmp(argv[1], "signals"))
		start(send_signals);
	ready();
	if (!strcmp(argv[1], "headless"))
		pthread_exit(NULL);
	if (!strcmp(argv[1], "vfork") && vfork() == 0)
		_exit(read(0, &byte, 1)); // NOLINT(clang-analyzer-unix.Vfork): it holds the parent
	return read(0, &byte, 1);
}
