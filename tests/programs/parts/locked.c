/* A library with a mutex that it does not export. */
#include <pthread.h>

static pthread_mutex_t library_mutex;

pthread_mutex_t *library_mutex_address(void);

pthread_mutex_t *library_mutex_address(void)
{
	return &library_mutex;
}
