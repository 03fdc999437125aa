// about: a handler on a sigaltstack, after the thread's stack has overflowed into its guard
// build: gcc $CFLAGS -fno-stack-clash-protection -pthread $SRC -o prog
// expect: [^;]+;[^;]+;work;(descend;)+[^;]+;handler;spin
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "program.h"

#define FRAME_BYTES (32 * 1024)
#define HANDLER_BYTES (64 * 1024)

/* More than is copied of a fibre. */
#define THREAD_BYTES (320 * 1024)

/* More than is ever copied. */
#define MAIN_BYTES (16 * 1024 * 1024)

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void handler(int number)
{
#ifdef ATTACHED
	ready();
#endif
	spin();
	quit();
}

FRAME void descend(long levels)
{
	volatile char bytes[FRAME_BYTES];

	/* An absent page is slow to copy: under emulation, many take longer than a tick. */
	for (size_t i = 0; i < sizeof(bytes); i += 1024)
		bytes[i] = 0;
	if (levels)
		descend(levels - 1);
	bytes[0]++;
}

FRAME void *work(void *unused)
{
	static char memory[HANDLER_BYTES];

	sigaltstack(&(stack_t){ memory, 0, sizeof(memory) }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, 0);
	descend(MAIN_BYTES / FRAME_BYTES + 1);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc > 1) {
		setrlimit(RLIMIT_STACK, &(struct rlimit){ MAIN_BYTES, MAIN_BYTES });
		work(NULL);
	}
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_BYTES);
	pthread_attr_setguardsize(&attributes, 2 * FRAME_BYTES);
	pthread_create(&thread, &attributes, work, NULL);
	pthread_join(thread, NULL);
	return 1;
}
