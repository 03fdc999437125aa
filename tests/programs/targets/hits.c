/*
 * Hits a system call, a function, an IFUNC and a USDT probe, each a known number of times.
 *
 * Usage: hits COUNT [wait|fork|return|family]
 */
#define _SDT_HAS_SEMAPHORES 1
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>

#include "program.h"
#include "uretprobe.h"

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;
int discount = -7;
long count, self;

FRAME long probed(long value)
{
	clobber_frame_pointer();
	return syscall(SYS_getpgid, self) + value;
}

FRAME void copy(size_t size)
{
	static char from[64], to[64];

	keep(from);
	memcpy(to, from, size);
	keep(to);
}

FRAME void sell_even(long number)
{
	if (shop_sale_semaphore)
		DTRACE_PROBE3(shop, sale, number, discount, (unsigned char)200);
}

FRAME void sell_odd(long number, const int *prices)
{
	if (shop_sale_semaphore)
		DTRACE_PROBE3(shop, sale, -number, prices[number % 4], (unsigned char)number);
}

FRAME void *loop(void *unused)
{
	const int prices[] = { 10, -11, 12, -13 };

	for (long i = 0; i < count; i++) {
		probed(i);
		copy(1 + i % 64);
		if (i % 2)
			sell_odd(i, prices);
		else
			sell_even(i);
	}
	clobber_frame_pointer();
	return unused;
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		loop(NULL);
	clobber_frame_pointer();
}

/* Relatives that take turns on one CPU, where the kernel would swap their inherited events. */
static void raise_family(char **argv)
{
	pthread_t thread;
	cpu_set_t one;

	if (fork()) {
		wait(NULL);
		return;
	}
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int round = 0; round < 10; round++) {
		if (!fork())
			_exit(!!loop(NULL));
		wait(NULL);
		if (!vfork())
			_exit(execl(argv[0], argv[0], argv[1], NULL));
		wait(NULL);
		pthread_create(&thread, NULL, loop, NULL);
		pthread_join(thread, NULL);
		loop(NULL);
	}
	exit(0);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	pthread_t thread;

	count = atol(argv[1]);
	self = getpid();
	if (strcmp(mode, "wait") == 0) {
		ready();
		getchar();
	} else if (strcmp(mode, "family") == 0) {
		ready();
		getchar();
		raise_family(argv);
	} else if (strcmp(mode, "return") == 0) {
		probe_return(recurse);
		probe_return(probed);
		recurse(2);
		return 0;
	} else if (strcmp(mode, "fork") == 0 && fork()) {
		wait(NULL);
		pthread_create(&thread, NULL, loop, NULL);
		pthread_join(thread, NULL);
	}
	loop(NULL);
	return 0;
}
