/*
 * For each line of its input, allocates, fills and frees blocks of up to 1 KiB for so many
 * milliseconds. It then prints the time and the CPU time that each block took, in nanoseconds.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT 256
#define WORK_ROUNDS 60

static double now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static void replace_all(uint64_t **kept)
{
	static uint64_t state = 1;

	for (int i = 0; i < KEPT; i++) {
		for (int round = 0; round < WORK_ROUNDS; round++) {
			state ^= state << 13;
			state ^= state >> 7;
			state ^= state << 17;
		}
		free(kept[i]);
		kept[i] = malloc(sizeof(state) + state % 1024);
		if (kept[i])
			*kept[i] = state;
	}
}

int main(void)
{
	static uint64_t *kept[KEPT];
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		const double start_ns = now_ns(CLOCK_MONOTONIC);
		const double start_cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
		const double end_ns = start_ns + 1e6 * strtod(line, NULL);
		long count = 0;

		for (; !count || now_ns(CLOCK_MONOTONIC) < end_ns; count += KEPT)
			replace_all(kept);
		printf("took %f %f\n", (now_ns(CLOCK_MONOTONIC) - start_ns) / (double)count,
		       (now_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns) / (double)count);
		fflush(stdout);
	}
	return 0;
}
