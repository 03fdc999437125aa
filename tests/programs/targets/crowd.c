/*
 * Has as many sleeping threads as its argument says. Its main thread is busy until its input ends.
 * Then an old thread, a new thread and a new child each work once, and all exit.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

#include "program.h"

#define WORK_MS 80
#define SLEEPER_STACK_BYTES (256 << 10)

static int input_has_ended(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, timeout_ms) > 0;
}

FRAME void *sleeper(void *unused)
{
	pause();
	return NULL;
}

#define WORKER(name)                   \
	FRAME void *name(void *unused) \
	{                              \
		input_has_ended(-1);   \
		burn(WORK_MS);         \
		return NULL;           \
	}

WORKER(old_thread)
WORKER(new_thread)
WORKER(new_child)

int main(int argc, char **argv)
{
	pthread_t threads[2], unused;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, SLEEPER_STACK_BYTES);
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		if (pthread_create(&unused, &small, sleeper, NULL))
			return 1;
	}
	pthread_create(&threads[0], NULL, old_thread, NULL);
	ready();
	while (!input_has_ended(0))
		burn(5);
	if (fork() == 0) {
		new_child(NULL);
		_exit(0);
	}
	pthread_create(&threads[1], NULL, new_thread, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
}
