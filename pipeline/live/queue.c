#include "pipeline/live/queue.h"

#include "core/lock.h"
#include "pipeline/track/opener.h"

#define MAX_QUIET_BYTES (256 * KIB)

/* A batch of one event still takes some pages. */
static size_t cost_of(const struct batch *batch)
{
	return batch->arena.size + batch->page_bytes + 8 * KIB;
}

static void append(struct queue *queue, struct batch *batch)
{
	batch->next = NULL;
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = batch;
	queue->last = batch;
	queue->bytes += cost_of(batch);
	pthread_mutex_unlock(&queue->lock);
}

void queue_put(struct queue *queue, struct batch *batch)
{
	append(queue, batch);
	pthread_cond_signal(&queue->changed);
}

void queue_put_quietly(struct queue *queue, struct batch *batch)
{
	append(queue, batch);
	if (queue->bytes > MAX_QUIET_BYTES)
		pthread_cond_signal(&queue->changed);
}

static struct batch *take(struct queue *queue, bool may_wait)
{
	struct batch *batch;

	pthread_mutex_lock(&queue->lock);
	while (may_wait && !queue->first && !queue->is_closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	batch = queue->first;
	if (batch) {
		queue->first = batch->next;
		queue->bytes -= cost_of(batch);
	}
	pthread_mutex_unlock(&queue->lock);
	return batch;
}

struct batch *queue_take(struct queue *queue)
{
	return take(queue, true);
}

bool queue_wait(struct queue *queue, uint64_t time_ns)
{
	const struct timespec time = { (time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S) };
	int code = 0;

	LOCK_SCOPE(&queue->lock);
	while (!code && !queue->first && !queue->is_closed)
		code = pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC,
					      &time);
	return !code;
}

struct batch *queue_try_take(struct queue *queue)
{
	return take(queue, false);
}

void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

void queue_deinit(struct queue *queue)
{
	for (struct batch *batch; (batch = queue_try_take(queue));)
		opener_free_batch(batch);
}
