/*
 * phases CONTROL_FIFO ACK_FIFO COMMAND...: runs a phase, and another after each command that it
 * gives to the recorder. Phase N is the function phase_N, which burns, sleeps and calls marked().
 * A second thread sleeps throughout. The program prints each phase's length in nanoseconds.
 */
#include "program.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

FRAME void marked(void)
{
	__asm__ volatile("");
}

#define PHASE(number)                   \
	FRAME void phase_##number(void) \
	{                               \
		burn(100);              \
		usleep(100000);         \
		marked();               \
	}

PHASE(0)
PHASE(1)
PHASE(2)
PHASE(3)

FRAME void *idle(void *unused)
{
	for (;;)
		pause();
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(int argc, char **argv)
{
	void (*const phases[])(void) = { phase_0, phase_1, phase_2, phase_3 };
	int control = open(argv[1], O_WRONLY), ack = open(argv[2], O_RDONLY);
	pthread_t thread;
	char reply[5];

	pthread_create(&thread, NULL, idle, NULL);
	for (int i = 0; i < 4; i++) {
		long start_ns = now_ns();

		phases[i]();
		printf("%ld\n", now_ns() - start_ns);
		fflush(stdout);
		if (3 + i == argc)
			break;
		dprintf(control, "%s\n", argv[3 + i]);
		if (read(ack, reply, sizeof(reply)) != sizeof(reply) || strcmp(reply, "ack\n") != 0)
			return 1;
	}
}
