/* Built for 32 and for 64 bits. It works in a thread, and then runs its arguments as a command. */
#include <pthread.h>
#include <signal.h>
#include <sys/sdt.h>

#include "program.h"

#define STACK_BYTES (64 * 1024)
#define NAPS 3

static int waits_in_handler;

FRAME void spin(void)
{
	burn(BUSY_MS / 4);
}

FRAME void make_calls(void)
{
	for (long end = cpu_ms() + BUSY_MS / 4; cpu_ms() < end;) {
		for (int i = 0; i < 1000; i++)
			getppid();
	}
}

FRAME void nap(int number)
{
	DTRACE_PROBE2(sizes, nap, number - 1, 0x80000000U);
	usleep(20000);
}

FRAME void handler(int number)
{
	if (waits_in_handler) {
		ready();
		pause();
	}
	spin();
}

FRAME void *work(void *memory)
{
	sigaltstack(&(stack_t){ memory, 0, STACK_BYTES }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, 0);
	raise(SIGUSR1);
	spin();
	make_calls();
	for (int i = 0; i < NAPS; i++)
		nap(i);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	waits_in_handler = getenv("WAIT") != NULL;
	pthread_create(&thread, NULL, work, malloc(STACK_BYTES));
	pthread_join(thread, NULL);
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
