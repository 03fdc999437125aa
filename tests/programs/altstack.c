// about: a handler on a sigaltstack, which continues into the interrupted stack
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;work;wait_here;[^;]+;handler;spin
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "program.h"

#define STACK_BYTES (64 * 1024)
#ifndef STACK_FLAGS
#define STACK_FLAGS 0
#endif

static volatile sig_atomic_t waiting, done;

FRAME void spin(void)
{
	burn(BUSY_MS / 2);
}

FRAME void nested_handler(int number)
{
	spin();
}

FRAME void handler(int number)
{
	if (waiting && !done) {
#ifdef NESTED
		raise(SIGUSR1);
#else
		spin();
#endif
		done = 1;
	}
}

FRAME void wait_here(void)
{
	for (waiting = 1; !done;)
		clobber_frame_pointer();
}

FRAME void *work(void *memory)
{
	struct itimerval often = { .it_value.tv_usec = 1000, .it_interval.tv_usec = 1000 };
	sigset_t none;

	sigaltstack(&(stack_t){ memory, STACK_FLAGS, STACK_BYTES }, NULL);
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  0);
	signal(SIGUSR1, nested_handler);
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	setitimer(ITIMER_VIRTUAL, &often, NULL);
	wait_here();
	return NULL;
}

int main(void)
{
#ifdef IN_THREAD
	char memory[STACK_BYTES];
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	pthread_create(&thread, NULL, work, memory);
	pthread_join(thread, NULL);
#else
	work(malloc(STACK_BYTES));
#endif
}
