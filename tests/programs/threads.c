// about: threads started after the recording, with spaces and brackets in their names
// build: gcc $CFLAGS -pthread $SRC -o prog
// expect: [^;]+;[^;]+;worker;spin
#include <pthread.h>

#include "program.h"

#define THREADS 4

FRAME void spin(void)
{
	burn(BUSY_MS / THREADS);
}

FRAME void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "[ET_NET 0] 1");
	spin();
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}
