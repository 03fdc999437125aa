/*
 * multiply samples|threads|processes|modules COUNT
 *
 * Gives a profiler that samples at 10 kHz that many of one thing. The modules are copies of this
 * file, built as ./module0.so and so on.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SAMPLE 100000L
#define SAMPLES_EACH 10

void spin(long samples);

static pthread_barrier_t all_have_run;

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

void spin(long samples)
{
	for (long end = cpu_ns() + samples * NS_PER_SAMPLE; cpu_ns() < end;) {
		for (volatile int i = 0; i < 10000; i++)
			;
	}
}

static void *run_thread(void *unused)
{
	spin(SAMPLES_EACH);
	pthread_barrier_wait(&all_have_run);
	return unused;
}

static void start_threads(long count)
{
	pthread_barrier_init(&all_have_run, NULL, count + 1);
	for (long i = 0; i < count; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, run_thread, NULL))
			errx(EXIT_FAILURE, "cannot start thread %ld", i);
	}
	pthread_barrier_wait(&all_have_run);
}

static void run_processes(long count)
{
	for (long i = 0; i < count; i++) {
		int status = 1;

		if (fork() == 0) {
			execl("/proc/self/exe", "multiply", "samples", "10", NULL);
			_exit(EXIT_FAILURE);
		}
		if (wait(&status) < 0 || status)
			errx(EXIT_FAILURE, "process %ld failed", i);
	}
}

static void load_modules(long count)
{
	for (long i = 0; i < count; i++) {
		char path[64];
		void *module;

		snprintf(path, sizeof(path), "./module%ld.so", i);
		module = dlopen(path, RTLD_NOW);
		if (!module)
			errx(EXIT_FAILURE, "%s", dlerror());
		((void (*)(long))dlsym(module, "spin"))(SAMPLES_EACH);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(long count);
	} kinds[] = { { "samples", spin },
		      { "threads", start_threads },
		      { "processes", run_processes },
		      { "modules", load_modules } };

	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) == 0) {
			kinds[i].make(strtol(argv[2], NULL, 10));
			return EXIT_SUCCESS;
		}
	}
	errx(2, "usage: multiply samples|threads|processes|modules COUNT");
}
