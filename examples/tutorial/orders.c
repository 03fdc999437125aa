/*
 * The slow service of docs/tutorial.md. It has three faults, which fixes.patch mends.
 *
 * It makes its own load: every 25 ms, each of four workers gets an order.
 */
#include <ctype.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 4
#define PERIOD_US 25000
#define ORDER_BYTES 16384
#define LIFE_SECONDS 1800

struct order {
	long cents;
	char text[ORDER_BYTES];
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static long ledger_cents;
static _Atomic long received, answered, latency_us;

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Stands in for a client's socket. */
static struct order *receive_order(void)
{
	usleep(PERIOD_US - now_us() % PERIOD_US);

	struct order *order = malloc(sizeof(*order));

	if (!order)
		abort();
	order->cents = 100 + received++ % 900;
	memset(order->text, 'X', ORDER_BYTES - 1);
	order->text[ORDER_BYTES - 1] = '\0';
	return order;
}

/* Stands in for a call to the bank, which takes 4 ms and declines one card in ten. */
static bool charge_card(long cents)
{
	usleep(4000);
	return cents % 10 != 0;
}

static void normalize(char *text)
{
	for (size_t i = 0; i < strlen(text); i++)
		text[i] = tolower((unsigned char)text[i]);
}

static bool take_payment(const struct order *order)
{
	pthread_mutex_lock(&ledger_lock);
	bool paid = charge_card(order->cents);

	if (paid)
		ledger_cents += order->cents;
	pthread_mutex_unlock(&ledger_lock);
	return paid;
}

static void handle_order(struct order *order)
{
	normalize(order->text);
	if (!take_payment(order))
		return;
	free(order);
}

static void *worker(void *unused)
{
	for (;;) {
		struct order *order = receive_order();
		long long start = now_us();

		handle_order(order);
		latency_us += now_us() - start;
		answered++;
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&thread, NULL, worker, NULL))
			abort();
	/* It leaks, so it does not run forever. */
	for (int i = 0; i < LIFE_SECONDS; i++) {
		sleep(1);
		if (answered)
			printf("%ld orders, %.1f ms each\n", answered, latency_us / 1e3 / answered);
		fflush(stdout);
	}
}
