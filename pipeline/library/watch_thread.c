#include "pipeline/library/watch_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "core/lock.h"
#include "pipeline/live/queue.h"
#include "pipeline/track/opener.h"
#include "sampler/watch.h"

#define TICK_NS (100 * NS_PER_MS)
#define IDLE_MS 500

/* With more, the thread waits for the stages, and the kernel counts what the rings cannot take. */
#define MAX_QUEUED_BYTES (32 * MIB)

struct watch_thread {
	struct stage *head;
	pthread_mutex_t *stages_lock; /* taken before the other */
	struct queue opened;
	_Atomic(struct error *) failure; /* the thread's, until the owner has been told */

	pthread_mutex_t watch_lock; /* for what follows, and for the order of the queue */
	struct watch *watch;
	struct opener opener;
	uint64_t tick_ns;
	_Atomic uint64_t horizon_ns; /* all before it has been queued */

	poll_list polled; /* the stop first */
	int stop_fd;
	bool has_thread;
	pthread_t thread;
};

/* What was drained is queued even if @new_pid cannot be added. */
static struct error *collect(struct watch_thread *self, uint32_t new_pid)
{
	LOCK_SCOPE(&self->watch_lock);
	OWNED(opener_free_batch) struct batch *batch = calloc(1, sizeof(*batch));
	struct error *error = NULL;
	uint64_t now_ns;

	TRY_ALLOC(batch);
	TRY(watch_drain(self->watch, batch, &now_ns));
	if (now_ns >= self->tick_ns) {
		self->tick_ns = now_ns + TICK_NS;
		TRY(batch_add(batch, &(struct event){ EVENT_TICK, .time_ns = now_ns }));
	}
	if (new_pid)
		error = watch_add(self->watch, new_pid, now_ns, batch);
	error = error_first(error, opener_open(&self->opener, batch));
	if (batch->entries.count)
		queue_put(&self->opened, TAKE(batch));
	self->horizon_ns = now_ns;
	return error;
}

static struct error *deliver_event(struct watch_thread *self, struct event *event)
{
	/* A snapshot brings its thread's name, and the catalog would keep these for good. */
	if (event->type == EVENT_COMM || event->type == EVENT_EXEC)
		event->comm = "";
	if (event->type == EVENT_LOSS)
		notes_add(self->opener.notes,
			  "%" PRIu64 " records of mappings and threads were lost, "
			  "so the stacks of short-lived processes may end early",
			  event->loss.count);
	return stage_take(self->head, event);
}

static struct error *deliver(struct watch_thread *self)
{
	for (;;) {
		OWNED(opener_free_batch) struct batch *batch = queue_try_take(&self->opened);

		if (!batch)
			return NULL;
		vector_for_each(entry, &batch->entries)
			TRY(deliver_event(self, entry->event));
	}
}

static struct error *take_turn(struct watch_thread *self)
{
	struct error *error;

	TRY(collect(self, 0));
	if (self->opened.bytes > MAX_QUEUED_BYTES)
		pthread_mutex_lock(self->stages_lock);
	else if (pthread_mutex_trylock(self->stages_lock))
		return NULL;
	error = deliver(self);
	pthread_mutex_unlock(self->stages_lock);
	return error;
}

static void *run(void *argument)
{
	struct watch_thread *self = argument;

	for (;;) {
		struct error *error;

		poll(self->polled.items, self->polled.count, IDLE_MS);
		if (self->polled.items[0].revents)
			return NULL;
		error = take_turn(self);
		if (error)
			error_free(atomic_exchange(&self->failure, error));
	}
}

static struct error *list_polled(struct watch_thread *self)
{
	self->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (self->stop_fd < 0)
		return error_system(errno, "cannot make an eventfd");
	TRY_ALLOC(vector_push(&self->polled, (struct pollfd){ self->stop_fd, POLLIN }));
	return watch_list_fds(self->watch, &self->polled);
}

/* A signal that the host program waits for must not be delivered here. */
static struct error *start_thread(struct watch_thread *self)
{
	sigset_t all, before;
	int code;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(&self->thread, NULL, run, self);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code)
		return error_system(code, "cannot start a thread");
	self->has_thread = true;
	pthread_setname_np(self->thread, "dwprof-follow");
	return NULL;
}

struct error *watch_thread_start(struct stage *head, pthread_mutex_t *lock, struct store *store,
				 struct notes *notes, struct watch_thread **result)
{
	OWNED(watch_thread_free) struct watch_thread *self = malloc(sizeof(*self));

	TRY_ALLOC(self);
	*self = (struct watch_thread){ .head = head,
				       .stages_lock = lock,
				       .opened = QUEUE_INIT,
				       .watch_lock = PTHREAD_MUTEX_INITIALIZER,
				       .opener = { store, notes },
				       .stop_fd = -1 };
	TRY(watch_new(&self->watch));
	TRY(list_polled(self));
	TRY(start_thread(self));
	*result = TAKE(self);
	return NULL;
}

void watch_thread_free(struct watch_thread *self)
{
	if (self->has_thread) {
		eventfd_write(self->stop_fd, 1);
		pthread_join(self->thread, NULL);
	}
	queue_deinit(&self->opened);
	error_free(self->failure);
	watch_free_cleanup(&self->watch);
	close_cleanup(&self->stop_fd);
	vector_deinit(&self->polled);
	free(self);
}

struct error *watch_thread_add(struct watch_thread *self, uint32_t pid)
{
	TRY(collect(self, pid));
	return deliver(self);
}

struct error *watch_thread_catch_up(struct watch_thread *self, uint64_t time_ns)
{
	TRY(atomic_exchange(&self->failure, NULL));
	if (time_ns >= self->horizon_ns)
		TRY(collect(self, 0));
	return deliver(self);
}
