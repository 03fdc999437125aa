/*
 * What 32-bit x86 does in its own way: callees that pop, two kinds of signal frame, and the vdso.
 */
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline))
#define ROUNDS 8

struct triple {
	int first, second, third;
};

static volatile int sink;

/* It pops the pointer to its result. */
__attribute__((noinline)) struct triple make_triple(int seed)
{
	return (struct triple){ seed, sink, getppid() };
}

__attribute__((noinline, stdcall)) int pop_three(int first, int second, int third)
{
	return make_triple(first).third + second + third;
}

static struct triple (*volatile maker)(int) = make_triple;

FRAME int call_popping_callees(int seed)
{
	int sum = make_triple(seed).first;

	sum += maker(seed).second;
	sum += pop_three(seed, sum, sink);
	sum += div(sum, seed + 1).rem;
	return sum + maker(sum).first;
}

FRAME void plain_handler(int number)
{
	sink = call_popping_callees(number);
}

FRAME void handler_with_info(int number, siginfo_t *info, void *context)
{
	raise(SIGUSR1);
	sink = number;
}

FRAME int read_clock(void)
{
	struct timespec now;

	return clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now) + (int)now.tv_sec;
}

int main(void)
{
	_Alignas(64) volatile int aligned[16];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = plain_handler }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_sigaction = handler_with_info, .sa_flags = SA_SIGINFO },
		  NULL);
	for (int i = 0; i < ROUNDS; i++) {
		aligned[i % 16] = call_popping_callees(i) + read_clock();
		sink = aligned[i % 16];
		raise(i % 2 ? SIGUSR1 : SIGUSR2);
	}
	return 0;
}
