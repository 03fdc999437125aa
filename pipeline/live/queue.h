/* Hands batches from one thread to another, in order. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/batch.h"

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *first, *last;
	atomic_size_t bytes; /* in the batches that are waiting; any thread may read it */
	bool is_closed;
};

#define QUEUE_INIT                                                                     \
	{                                                                              \
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER \
	}

/* Never waits. @batch is from malloc(), and the queue owns it until it is taken. */
void queue_put(struct queue *queue, struct batch *batch);

/* The same, but a taker that waits may sleep on until the next queue_put(), if little is queued. */
void queue_put_quietly(struct queue *queue, struct batch *batch);

/* Waits for a batch. Returns NULL once the queue is closed and empty. */
struct batch *queue_take(struct queue *queue);

/* Waits until queue_take() would not. Returns false if the monotonic @time_ns comes first. */
bool queue_wait(struct queue *queue, uint64_t time_ns);

/* Returns NULL if the queue is empty. */
struct batch *queue_try_take(struct queue *queue);

/* No more batches will be put. */
void queue_close(struct queue *queue);

/* Frees the batches that are left. */
void queue_deinit(struct queue *queue);
