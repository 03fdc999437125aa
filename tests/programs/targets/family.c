/*
 * Has a thread and a child before a recorder attaches, and starts one more of each when its input
 * ends. Until then only the main thread is busy; then each of the four works once, and all exit.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

#include "program.h"

#define WORK_MS 100

static int input_has_ended(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, timeout_ms) > 0;
}

#define WORKER(name)                   \
	FRAME void *name(void *unused) \
	{                              \
		input_has_ended(-1);   \
		burn(WORK_MS);         \
		return NULL;           \
	}

WORKER(old_thread)
WORKER(old_child)
WORKER(new_thread)
WORKER(new_child)

FRAME void start_child(void *(*work)(void *))
{
	if (fork() == 0) {
		work(NULL);
		_exit(0);
	}
}

int main(void)
{
	pthread_t threads[2];

	start_child(old_child);
	pthread_create(&threads[0], NULL, old_thread, NULL);
	ready();
	while (!input_has_ended(0))
		burn(5);
	start_child(new_child);
	pthread_create(&threads[1], NULL, new_thread, NULL);
	for (int i = 0; i < 2; i++) {
		pthread_join(threads[i], NULL);
		wait(NULL);
	}
}
