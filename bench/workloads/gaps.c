/*
 * gaps KIB reads the clock for a second, under so much live stack. It prints the median length of
 * the gaps between two readings, in microseconds: under a fast sampler, what one sample costs a
 * thread.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_GAPS 65536
#define LEAST_GAP_NS 2000
#define NS_PER_S 1000000000L

static long gaps[MAX_GAPS];

static long now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static __attribute__((noinline)) long median_gap_ns(void)
{
	long last = now_ns(), end = last + NS_PER_S;
	size_t count = 0;

	for (long now; (now = now_ns()) < end && count < MAX_GAPS; last = now) {
		if (now - last >= LEAST_GAP_NS)
			gaps[count++] = now - last;
	}
	qsort(gaps, count, sizeof(*gaps), compare);
	return gaps[count / 2];
}

int main(int argc, char **argv)
{
	char stack[1 + (argc > 1 ? strtoul(argv[1], NULL, 10) << 10 : 0)];

	explicit_bzero(stack, sizeof(stack));
	printf("%.1f\n", (double)median_gap_ns() / 1000);
	explicit_bzero(stack, sizeof(stack));
	return 0;
}
