/*
 * A stand-in for Android's zygote, with a pool of one USAP. Its arguments are a FIFO for each of
 * the two, from which they read requests of the form "UID NAME", and then room for a longer name.
 *
 * A process changes its user and its name in the order of SpecializeCommon() in
 * com_android_internal_os_Zygote.cpp, Zygote.childMain() and ActivityThread. It then prints its id
 * and name.
 */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "program.h"

#define STEP_MS 20
#define REST_US 150000

static char *arguments;
static size_t arguments_size;

static void set_name(const char *name)
{
	size_t length = strlen(name);

	prctl(PR_SET_NAME, name + (length > 15 ? length - 15 : 0));
	strncpy(arguments, name, arguments_size - 1);
}

FRAME void specialize(int uid)
{
	burn(STEP_MS);
	if (setresgid(uid, uid, uid) || setresuid(uid, uid, uid) || prctl(PR_SET_DUMPABLE, 1))
		exit(1);
}

FRAME void await_application(void)
{
	burn(STEP_MS);
}

FRAME void *serve(void *unused)
{
	for (;; usleep(REST_US))
		burn(2);
}

FRAME void run_app(int uid, const char *name)
{
	pthread_t thread;

	specialize(uid);
	set_name(name);
	set_name("<pre-initialized>");
	await_application();
	set_name(name);
	pthread_create(&thread, NULL, serve, NULL);
	printf("%d %s\n", getpid(), name);
	fflush(stdout);
	serve(NULL);
}

FRAME void prepare_fork(void)
{
	burn(STEP_MS);
}

int main(int argc, char **argv)
{
	FILE *requests = fopen(argv[1], "r+"), *pool_requests = fopen(argv[2], "r+");
	char name[100];
	int uid;

	arguments = argv[0];
	arguments_size = strchr(argv[argc - 1], '\0') + 1 - arguments;
	signal(SIGCHLD, SIG_IGN);
	set_name("zygote64");
	if (!fork()) {
		set_name("usap64");
		if (fscanf(pool_requests, "%d %99s", &uid, name) == 2)
			run_app(uid, name);
		return 1;
	}
	while (fscanf(requests, "%d %99s", &uid, name) == 2) {
		prepare_fork();
		if (!fork())
			run_app(uid, name);
	}
}
