// about: a thread of a musl program, which calls back through qsort; nothing has CFI
// build: musl-gcc $CFLAGS $NO_CFI -static $SRC -o prog
// expect: (__)?clone;start;worker;qsort(_r)?;.*;compare
#include <pthread.h>

#include "program.h"

FRAME int compare(const void *a, const void *b)
{
	burn(BUSY_MS);
	return 0;
}

FRAME void *worker(void *unused)
{
	int values[] = { 2, 1 };

	qsort(values, 2, sizeof(values[0]), compare);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL);
}
