/*
 * Waits in known places, through parts/blocking.c, and prints how long: "FUNCTION NANOSECONDS" for
 * the time off CPU within a function, and "THREAD NANOSECONDS" for how long a thread had a name.
 * THREAD_stolen is the part of that which a hypervisor took while it ran, and THREAD_id is its id.
 *
 *   waits                 sleeps, locks and pipe reads, and a disk wait
 *   waits rally N         two threads wake each other N times
 *   waits park N [BYTES]  N more threads; all sleep for good, once it has printed its id
 *   waits crowd N         N threads wait, and wake together
 *
 * Each parked thread has BYTES more of live stack.
 */
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "program.h"

#define ROUNDS 10

void library_sleep(long microseconds);
void library_lock(pthread_mutex_t *mutex);
void library_read(int fd);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int there[2], back[2];
static long count, padding_bytes;
static _Atomic long long crowd_ns;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

FRAME static void work(long microseconds)
{
	long long end = now(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000;

	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 1000; i++)
			continue;
}

/*
 * Defines a function that runs @call, and a sum of the time that it was off CPU. Reading the CPU
 * clock invites preemption, so that happens between the readings of the other.
 */
#define PLACE(name, call)                                  \
	static long long name##_ns;                        \
	FRAME static void name(void)                       \
	{                                                  \
		name##_ns -= now(CLOCK_MONOTONIC);         \
		name##_ns += now(CLOCK_THREAD_CPUTIME_ID); \
		call;                                      \
		name##_ns -= now(CLOCK_THREAD_CPUTIME_ID); \
		name##_ns += now(CLOCK_MONOTONIC);         \
	}

/* The parent waits uninterruptibly, as in vfork(), but the child has memory of its own. */
FRAME static void wait_for_child(void)
{
	if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0L, 0L, 0L, 0L) == 0) {
		prctl(PR_SET_NAME, "child");
		usleep(20000);
		_exit(0);
	}
}

PLACE(nap, library_sleep(2000))
PLACE(slumber, library_sleep(50000))
PLACE(take_lock, library_lock(&mutex))
PLACE(read_pipe, library_read(there[0]))
PLACE(spawn, wait_for_child())
PLACE(await_quick, library_read(back[0]))
PLACE(await_slow, library_read(back[0]))

FRAME static void feed_pipe(int fd)
{
	if (write(fd, "", 1) != 1)
		exit(1);
}

FRAME static void release_lock(void)
{
	pthread_mutex_unlock(&mutex);
}

FRAME static void sleeper(void)
{
	for (int i = 0; i < 5; i++)
		nap();
	slumber();
	work(10000);
}

FRAME static void holder(void)
{
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&barrier);
	library_sleep(30000);
	release_lock();
	pthread_barrier_wait(&barrier);
	library_sleep(30000);
	feed_pipe(there[1]);
}

FRAME static void locker(void)
{
	pthread_barrier_wait(&barrier);
	take_lock();
	pthread_mutex_unlock(&mutex);
	pthread_barrier_wait(&barrier);
	work(10000);
}

FRAME static void reader(void)
{
	read_pipe();
	spawn();
	wait(NULL);
}

FRAME static void server(void)
{
	for (long i = 0; i < 2 * count / ROUNDS; i++) {
		library_read(there[0]);
		work(i % 2 ? 300 : 100);
		feed_pipe(back[1]);
	}
}

FRAME static void client(void)
{
	for (long i = 0; i < count / ROUNDS; i++) {
		feed_pipe(there[1]);
		await_quick();
		feed_pipe(there[1]);
		await_slow();
	}
}

struct role {
	const char *name;
	void (*round)(void);
	pthread_t thread;
};

static int open_task_clock(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1 };

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

/* A task clock goes on while a hypervisor has the CPU, and the thread's CPU time does not. */
static long long task_clock_lead(int fd)
{
	long long task_ns;

	if (read(fd, &task_ns, sizeof(task_ns)) != sizeof(task_ns))
		exit(1);
	return task_ns - now(CLOCK_THREAD_CPUTIME_ID);
}

static void *play(void *argument)
{
	const struct role *role = argument;
	int task_clock = open_task_clock();
	long long stolen_ns = -task_clock_lead(task_clock);
	long long life_ns = -now(CLOCK_MONOTONIC);

	prctl(PR_SET_NAME, role->name);
	for (int i = 0; i < ROUNDS; i++)
		role->round();
	life_ns += now(CLOCK_MONOTONIC);
	prctl(PR_SET_NAME, "retired");
	stolen_ns += task_clock_lead(task_clock);
	printf("%s %lld\n", role->name, life_ns);
	printf("%s_stolen %lld\n", role->name, stolen_ns > 0 ? stolen_ns : 0);
	printf("%s_id %d\n", role->name, gettid());
	return NULL;
}

static void play_all(struct role *roles)
{
	for (struct role *role = roles; role->name; role++)
		pthread_create(&role->thread, NULL, play, role);
	for (struct role *role = roles; role->name; role++)
		pthread_join(role->thread, NULL);
}

FRAME static void *park(void *is_main)
{
	char padding[padding_bytes + 1];

	explicit_bzero(padding, sizeof(padding));
	pthread_barrier_wait(&barrier);
	if (is_main)
		dprintf(STDOUT_FILENO, "%d\n", getpid());
	library_read(there[0]);
	return NULL;
}

static void *join_crowd(void *unused)
{
	long long off_cpu_ns = -now(CLOCK_MONOTONIC);

	off_cpu_ns += now(CLOCK_THREAD_CPUTIME_ID);
	prctl(PR_SET_NAME, "crowd");
	pthread_barrier_wait(&barrier);
	prctl(PR_SET_NAME, "retired");
	off_cpu_ns -= now(CLOCK_THREAD_CPUTIME_ID);
	crowd_ns += off_cpu_ns + now(CLOCK_MONOTONIC);
	return NULL;
}

static void gather_crowd(void)
{
	pthread_t threads[count];

	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, join_crowd, NULL))
			exit(1);
	}
	library_sleep(200000);
	pthread_barrier_wait(&barrier);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("crowd %lld\n", crowd_ns);
}

int main(int argc, char **argv)
{
	if (pipe(there) || pipe(back))
		return 1;
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	padding_bytes = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	pthread_barrier_init(&barrier, NULL, count + 1);
	if (argc > 2 && strcmp(argv[1], "park") == 0) {
		for (long i = 0; i < count; i++)
			pthread_create(&(pthread_t){ 0 }, NULL, park, NULL);
		park(argv);
	} else if (argc > 2 && strcmp(argv[1], "crowd") == 0) {
		gather_crowd();
	} else if (argc > 2) {
		play_all((struct role[]){ { "server", server }, { "client", client }, { 0 } });
		printf("await_quick %lld\nawait_slow %lld\n", await_quick_ns, await_slow_ns);
	} else {
		play_all((struct role[]){ { "sleeper", sleeper },
					  { "holder", holder },
					  { "locker", locker },
					  { "reader", reader },
					  { 0 } });
		printf("nap %lld\nslumber %lld\ntake_lock %lld\nread_pipe %lld\nspawn %lld\n",
		       nap_ns, slumber_ns, take_lock_ns, read_pipe_ns, spawn_ns);
	}
	return 0;
}
