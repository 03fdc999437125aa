/* The shapes of frame and of control flow that a C compiler makes, each run a few times. */
#include <alloca.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "tests/programs/program.h"

static volatile long sink;
static jmp_buf escape;

static FRAME long leaf(long n)
{
	return n * 3 + sink;
}

static FRAME long with_alloca(long n)
{
	long sum = 0;

	for (long i = 1; i <= n % 3 + 1; i++) {
		char *bytes = alloca(i * 24);

		keep(bytes);
		sum += leaf(i);
	}
	return sum;
}

static FRAME long with_array(long n)
{
	long values[n % 5 + 1];

	keep(values);
	return leaf(n) + 1;
}

static FRAME long realigned(long n)
{
	_Alignas(64) char line[64];

	keep(line);
	return with_array(n) + 1;
}

/* gcc reaches the arguments on the stack through a register of their own here. */
static FRAME long realigned_with_alloca(long a, long b, long c, long d, long e, long f, long g)
{
	_Alignas(128) char line[128];
	char *bytes = alloca(a % 64 + 1);

	keep(line);
	keep(bytes);
	return realigned(a + b + c + d) + e + f + g;
}

static FRAME long huge_frame(long n)
{
	char bytes[110 * 1024];

	keep(bytes);
	return leaf(n) + 1;
}

static FRAME long variadic(int count, ...)
{
	va_list arguments;
	long sum = 0;

	va_start(arguments, count);
	while (count--)
		sum += leaf(va_arg(arguments, long));
	va_end(arguments);
	return sum;
}

static FRAME __attribute__((cold)) void complain(long n)
{
	sink += n;
}

static FRAME long with_cold_block(long n)
{
	long kept = leaf(n);

	if (__builtin_expect(n % 2, 0)) {
		complain(kept);
		complain(n);
		kept += leaf(kept);
	}
	return kept + leaf(n + 1);
}

static FRAME long tail_call(long n)
{
	return with_cold_block(leaf(n));
}

static FRAME long indirect_tail_call(long n)
{
	static long (*const functions[])(long) = { leaf, tail_call, with_alloca };

	return functions[n % 3](n);
}

static FRAME long shrink_wrapped(long n)
{
	if (n < 2)
		return n;
	return shrink_wrapped(n - 1) * shrink_wrapped(n - 2) + 1;
}

static FRAME long computed_goto(const unsigned char *code)
{
	static const void *const labels[] = { &&stop, &&add, &&call };
	long value = 0;

	goto *labels[*code++];
add:
	value += sink + 1;
	goto *labels[*code++];
call:
	value += leaf(value);
	goto *labels[*code++];
stop:
	return value;
}

static FRAME long jump_table(long n)
{
	switch (n % 8) {
	case 0:
		return with_alloca(n) + 1;
	case 1:
		return realigned_with_alloca(n, 1, 2, 3, 4, 5, 6) + 2;
	case 2:
		return huge_frame(n);
	case 3:
		return variadic(8, n, 1L, 2L, 3L, 4L, 5L, 6L, 7L) + 3;
	case 4:
		return shrink_wrapped(4);
	case 5:
		return computed_goto((const unsigned char[]){ 1, 2, 1, 1, 2, 0 }) + 5;
	case 6:
		return tail_call(n) + tail_call(n + 1);
	default:
		return indirect_tail_call(n) - 7;
	}
}

static FRAME int compare(const void *a, const void *b)
{
	return (int)(leaf(*(const long *)a) - leaf(*(const long *)b));
}

static FRAME void through_libc(long n)
{
	long values[] = { 5, n, 9, 1, 7, 3 };
	struct timespec now;
	char text[64], *copy;

	qsort(values, sizeof(values) / sizeof(values[0]), sizeof(values[0]), compare);
	snprintf(text, sizeof(text), "%g %ld %s", pow(1.5, (double)n), values[2], "apples");
	copy = strdup(text);
	if (copy)
		sink += (long)strtod(copy, NULL);
	free(copy);
	clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void on_signal(int number)
{
	sink += jump_table(number);
}

static FRAME __attribute__((noreturn)) void leave(long n)
{
	sink += jump_table(n);
	longjmp(escape, 1);
}

static FRAME void *in_thread(void *unused)
{
	sink += jump_table(1);
	return NULL;
}

static FRAME void interrupted(long n)
{
	pthread_t thread;

	raise(SIGUSR1);
	if (!setjmp(escape))
		leave(n);
	if (pthread_create(&thread, NULL, in_thread, NULL) == 0)
		pthread_join(thread, NULL);
}

static FRAME __attribute__((noreturn)) void finish(void)
{
	sink += jump_table(0);
	exit(0);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	for (long round = 0; round < rounds; round++) {
		for (long i = 0; i < 24; i++)
			sink += jump_table(i);
		through_libc(round + 2);
		interrupted(round);
	}
	finish();
}
