// about: the main thread has exited, so /proc/PID/maps is empty
// build: gcc $CFLAGS -pthread $SRC -o prog
// attach: ./prog
// expect: [^;]+;[^;]+;worker;serve
#include <pthread.h>

#include "program.h"

FRAME void serve(void)
{
	for (;;)
		burn(BUSY_MS);
}

FRAME void *worker(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	ready();
	serve();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, (void *)pthread_self());
	pthread_exit(NULL);
}
