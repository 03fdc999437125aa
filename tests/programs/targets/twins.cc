// Functions of one name, on two threads, one of which stalls. Comments mark what tests look for.
#include <pthread.h>

#include "program.h"

static FRAME void work(int ms)
{
	burn(ms); // in the first twin
}

static FRAME void work(double share)
{
	burn((long)(share * BUSY_MS));
}

struct V {
	FRAME void operator()()
	{
		work(BUSY_MS / 2); // <script>alert(1)</script>
		work(0.25);
	}
	FRAME void operator+(int ms)
	{
		burn(ms);
	}
};

static void *helper(void *)
{
	V() + BUSY_MS / 2;
	usleep(50000);
	return NULL;
}

int main()
{
	pthread_t thread;

	pthread_create(&thread, NULL, helper, NULL);
	V()();
	pthread_join(thread, NULL);
}

/*
 * These lines keep the next one
 * away from any that has a sample.
 *
 *
 * A secret.
 */
