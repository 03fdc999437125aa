/*
 * brief threads|processes COUNT: starts so many, one after the other, and each works for
 * 300 microseconds. Main works between them. It waits for a byte of input first, and at the end prints the
 * nanoseconds of CPU time that getrusage gives for all of it, and those that main worked.
 */
#include "program.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

static long thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static long usage_ns(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000L +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000L;
}

FRAME long work(long wanted_ns)
{
	long start_ns = thread_ns(), taken_ns;

	while ((taken_ns = thread_ns() - start_ns) < wanted_ns) {
		for (int i = 0; i < 10000; i++)
			__asm__ volatile("");
	}
	return taken_ns;
}

FRAME void *in_child(void *unused)
{
	work(300000);
	return NULL;
}

/* Its length varies, so that the turns do not keep step with the samples. */
FRAME long in_main(void)
{
	return work(100000 + random() % 400000);
}

static void run_child(const char *kind)
{
	pthread_t thread;

	if (strcmp(kind, "threads") == 0) {
		pthread_create(&thread, NULL, in_child, NULL);
		pthread_join(thread, NULL);
	} else if (fork() == 0) {
		in_child(NULL);
		quit();
	} else {
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	long main_ns = 0, before_ns;

	ready();
	getchar();
	before_ns = usage_ns(RUSAGE_SELF);
	for (int i = 0; i < atoi(argv[2]); i++) {
		run_child(argv[1]);
		main_ns += in_main();
	}
	printf("%ld %ld\n", usage_ns(RUSAGE_SELF) + usage_ns(RUSAGE_CHILDREN) - before_ns, main_ns);
}
