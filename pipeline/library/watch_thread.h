/*
 * A thread that keeps the stages up to date with the processes that a watch follows.
 *
 * The thread opens each file as it is mapped. It delivers the events too whenever the stages are
 * free, so none pile up while their owner has nothing to unwind.
 */
#pragma once

#include <pthread.h>

#include "core/stage.h"
#include "modules/store.h"

struct watch_thread;

/* Whoever uses the stages from @head on holds @lock. The thread has all signals blocked. */
MUST_CHECK struct error *watch_thread_start(struct stage *head, pthread_mutex_t *lock,
					    struct store *store, struct notes *notes,
					    struct watch_thread **thread);

/* The caller does not hold the lock. */
void watch_thread_free(struct watch_thread *self);
DEFINE_OWNED(struct watch_thread, watch_thread_free)

/* For these two, it does. The first takes what watch_add() does. */
MUST_CHECK struct error *watch_thread_add(struct watch_thread *self, uint32_t pid);

/* Delivers all that has happened up to @time_ns, and perhaps more. */
MUST_CHECK struct error *watch_thread_catch_up(struct watch_thread *self, uint64_t time_ns);
