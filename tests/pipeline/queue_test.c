#include "pipeline/live/queue.h"
#include "tests/support/unit.h"

static void *put_a_large_batch_quietly(void *queue)
{
	static const uint8_t payload[MIB];
	const struct event event = { EVENT_SAMPLE, .sample = { .payload = payload,
							       .payload_size = sizeof(payload) } };
	struct batch *batch = calloc(1, sizeof(*batch));

	ck_assert_ptr_nonnull(batch);
	ck_assert_ptr_null(batch_add(batch, &event));
	queue_put_quietly(queue, batch);
	return NULL;
}

/* A full queue stops the drains, and so the ticks that would have woken its taker. */
TEST(a_quiet_put_wakes_the_taker_once_much_is_queued)
{
	CLEANUP(queue_deinit) struct queue queue = QUEUE_INIT;
	pthread_t putter;

	pthread_mutex_lock(&queue.lock);
	ck_assert_int_eq(pthread_create(&putter, NULL, put_a_large_batch_quietly, &queue), 0);
	while (!queue.first)
		pthread_cond_wait(&queue.changed, &queue.lock);
	pthread_mutex_unlock(&queue.lock);
	pthread_join(putter, NULL);
	ck_assert_uint_eq(queue.first->entries.count, 1);
}
