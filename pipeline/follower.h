/*
 * A follower keeps stages up to date with a watch, from a thread of its own.
 *
 * The thread opens each file as it is mapped. It delivers the events too whenever the stages are
 * free, so none pile up while their owner has nothing to unwind.
 */
#pragma once

#include <pthread.h>

#include "core/stage.h"
#include "modules/store.h"

struct follower;

/* Whoever uses the stages from @head on holds @lock. The thread has all signals blocked. */
MUST_CHECK struct error *follower_start(struct stage *head, pthread_mutex_t *lock,
					struct store *store, struct notes *notes,
					struct follower **follower);

/* The caller does not hold the lock. */
void follower_free(struct follower *follower);
DEFINE_OWNED(struct follower, follower_free)

/* For these two, it does. The first takes what watch_add() does. */
MUST_CHECK struct error *follower_add(struct follower *follower, uint32_t pid);

/* Delivers all that has happened up to @time_ns, and perhaps more. */
MUST_CHECK struct error *follower_catch_up(struct follower *follower, uint64_t time_ns);
