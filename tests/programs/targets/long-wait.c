/* One thread waits three times, each time while another is switched out a hundred times. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define WAITS 3

static sem_t progress;

static void *nap_often(void *unused)
{
	for (int i = 1; i <= WAITS * 100; i++) {
		usleep(200);
		if (i % 100 == 0)
			sem_post(&progress);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&progress, 0, 0);
	pthread_create(&thread, NULL, nap_often, NULL);
	for (int i = 0; i < WAITS; i++)
		sem_wait(&progress);
	return pthread_join(thread, NULL);
}
