#include "pipeline/follower.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "pipeline/opener.h"
#include "pipeline/queue.h"
#include "sampler/watch.h"

#define TICK_NS (100 * NS_PER_MS)
#define IDLE_MS 500

/* With more, the thread waits for the stages, and the kernel counts what the rings cannot take. */
#define MAX_QUEUED_BYTES (32 * MIB)

struct follower {
	struct stage *head;
	pthread_mutex_t *stages_lock; /* taken before the other */
	struct queue opened;
	_Atomic(struct error *) failure; /* the thread's, until the owner has been told */

	pthread_mutex_t watch_lock; /* for what follows, and for the order of the queue */
	struct watch *watch;
	struct opener opener;
	uint64_t tick_ns;
	_Atomic uint64_t horizon_ns; /* all before it has been queued */

	VECTOR(struct pollfd) polled; /* the stop first */
	int stop_fd;
	bool has_thread;
	pthread_t thread;
};

static void free_batch(struct batch *batch)
{
	opener_release(batch);
	batch_deinit(batch);
	free(batch);
}

DEFINE_OWNED(struct batch, free_batch)

static struct error *add_tick_if_due(struct follower *follower, uint64_t now_ns,
				     struct batch *batch)
{
	if (now_ns < follower->tick_ns)
		return NULL;
	follower->tick_ns = now_ns + TICK_NS;
	return batch_add(batch, &(struct event){ EVENT_TICK, .time_ns = now_ns });
}

/* What was drained is queued even if @new_pid cannot be added. */
static struct error *collect_locked(struct follower *follower, uint32_t new_pid)
{
	OWNED(free_batch) struct batch *batch = calloc(1, sizeof(*batch));
	struct error *error = NULL;
	uint64_t now_ns;

	TRY_ALLOC(batch);
	TRY(watch_drain(follower->watch, batch, &now_ns));
	TRY(add_tick_if_due(follower, now_ns, batch));
	if (new_pid)
		error = watch_add(follower->watch, new_pid, now_ns, batch);
	error = error_first(error, opener_open(&follower->opener, batch));
	if (batch->entries.count)
		queue_put(&follower->opened, TAKE(batch));
	follower->horizon_ns = now_ns;
	return error;
}

static struct error *collect(struct follower *follower, uint32_t new_pid)
{
	struct error *error;

	pthread_mutex_lock(&follower->watch_lock);
	error = collect_locked(follower, new_pid);
	pthread_mutex_unlock(&follower->watch_lock);
	return error;
}

static struct error *deliver_event(struct follower *follower, struct event *event)
{
	/* A snapshot brings its thread's name, and the catalog would keep these for good. */
	if (event->type == EVENT_COMM || event->type == EVENT_EXEC)
		event->comm = "";
	if (event->type == EVENT_LOSS)
		notes_add(follower->opener.notes,
			  "%" PRIu64 " records of mappings and threads were lost, "
			  "so the stacks of short-lived processes may end early",
			  event->loss.count);
	return stage_take(follower->head, event);
}

static struct error *deliver(struct follower *follower)
{
	for (;;) {
		OWNED(free_batch) struct batch *batch = queue_try_take(&follower->opened);

		if (!batch)
			return NULL;
		vector_for_each(entry, &batch->entries)
			TRY(deliver_event(follower, entry->event));
	}
}

static struct error *take_turn(struct follower *follower)
{
	struct error *error;

	TRY(collect(follower, 0));
	if (queue_bytes(&follower->opened) > MAX_QUEUED_BYTES)
		pthread_mutex_lock(follower->stages_lock);
	else if (pthread_mutex_trylock(follower->stages_lock))
		return NULL;
	error = deliver(follower);
	pthread_mutex_unlock(follower->stages_lock);
	return error;
}

static void *run(void *argument)
{
	struct follower *follower = argument;

	for (;;) {
		struct error *error;

		poll(follower->polled.items, follower->polled.count, IDLE_MS);
		if (follower->polled.items[0].revents)
			return NULL;
		error = take_turn(follower);
		if (error)
			error_free(atomic_exchange(&follower->failure, error));
	}
}

static struct error *list_polled(struct follower *follower)
{
	CLEANUP(vector_deinit) id_list fds = { 0 };

	follower->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (follower->stop_fd < 0)
		return error_system(errno, "cannot make an eventfd");
	TRY_ALLOC(vector_push(&fds, follower->stop_fd));
	TRY(watch_list_fds(follower->watch, &fds));
	vector_for_each(fd, &fds)
		TRY_ALLOC(vector_push(&follower->polled, (struct pollfd){ (int)*fd, POLLIN }));
	return NULL;
}

/* A signal that the host program waits for must not be delivered here. */
static struct error *start_thread(struct follower *follower)
{
	sigset_t all, before;
	int code;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(&follower->thread, NULL, run, follower);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code)
		return error_system(code, "cannot start a thread");
	follower->has_thread = true;
	pthread_setname_np(follower->thread, "dwprof-follow");
	return NULL;
}

struct error *follower_start(struct stage *head, pthread_mutex_t *lock, struct store *store,
			     struct notes *notes, struct follower **result)
{
	OWNED(follower_free) struct follower *follower = malloc(sizeof(*follower));

	TRY_ALLOC(follower);
	*follower = (struct follower){ .head = head,
				       .stages_lock = lock,
				       .opened = QUEUE_INIT,
				       .watch_lock = PTHREAD_MUTEX_INITIALIZER,
				       .opener = { store, notes },
				       .stop_fd = -1 };
	TRY(watch_new(&follower->watch));
	TRY(list_polled(follower));
	TRY(start_thread(follower));
	*result = TAKE(follower);
	return NULL;
}

void follower_free(struct follower *follower)
{
	struct batch *batch;

	if (follower->has_thread) {
		eventfd_write(follower->stop_fd, 1);
		pthread_join(follower->thread, NULL);
	}
	while ((batch = queue_try_take(&follower->opened)))
		free_batch(batch);
	error_free(follower->failure);
	watch_free_cleanup(&follower->watch);
	close_cleanup(&follower->stop_fd);
	vector_deinit(&follower->polled);
	free(follower);
}

struct error *follower_add(struct follower *follower, uint32_t pid)
{
	TRY(collect(follower, pid));
	return deliver(follower);
}

struct error *follower_catch_up(struct follower *follower, uint64_t time_ns)
{
	TRY(atomic_exchange(&follower->failure, NULL));
	if (time_ns >= follower->horizon_ns)
		TRY(collect(follower, 0));
	return deliver(follower);
}
