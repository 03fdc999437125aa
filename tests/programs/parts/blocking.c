/* A library that blocks, built without frame pointers. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

void library_sleep(long microseconds)
{
	nanosleep(&(struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 },
		  NULL);
}

void library_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
}

void library_read(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		_exit(1);
}
