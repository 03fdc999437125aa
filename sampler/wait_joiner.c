#include "sampler/wait_joiner.h"

#include "sampler/targets/proc.h"
#include "sampler/wait_note.h"

_Static_assert((int)WAITS_SLEEP == WAIT_SLEEP && (int)WAITS_DISK == WAIT_DISK &&
		       (int)WAITS_PREEMPTED == WAIT_PREEMPTED,
	       "a note has a state as a sample does");

/* A part that is kept until its wait ends. */
struct held {
	struct beginning beginning;
	struct batch copy;
	struct event *event; /* in @copy */
	struct waits_note note;
	uint64_t recorded_ns; /* the perf backend's wait has been recorded up to this time */
};

static void held_free(struct beginning *beginning)
{
	struct held *held = container_of(beginning, struct held, beginning);

	batch_deinit(&held->copy);
	free(held);
}

void wait_joiner_init(struct wait_joiner *joiner, const struct sampler_options *options,
		      const struct trigger_set *set)
{
	const struct resolved_trigger *waits = trigger_set_find(set, TRIGGER_WAITS);
	const struct resolved_trigger *wakers = trigger_set_find(set, TRIGGER_WAKERS);

	if (waits)
		*joiner = (struct wait_joiner){ options, waits->trigger.id,
						(wakers ? wakers : waits)->trigger.id };
}

void wait_joiner_deinit(struct wait_joiner *joiner)
{
	pairs_deinit(&joiner->parts);
}

/* The perf backend's sample of a context switch is the one part that has no note. */
static bool read_note(const struct wait_joiner *joiner, const struct event *event,
		      struct waits_note *note)
{
	const struct sample *sample = &event->sample;

	if (event->type != EVENT_SAMPLE ||
	    (sample->trigger != joiner->wait_trigger && sample->trigger != joiner->waker_trigger))
		return false;
	*note = (struct waits_note){ .tid = event->tid, .part = WAITS_STACK, .state = WAITS_SLEEP };
	if (sample->payload_size == sizeof(*note))
		memcpy(note, sample->payload, sizeof(*note));
	return true;
}

void wait_joiner_hide_bystanders(const struct wait_joiner *joiner, struct batch *batch)
{
	struct waits_note note;

	if (joiner->waker_trigger == joiner->wait_trigger)
		return;
	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;

		if (!read_note(joiner, event, &note) || note.part != WAITS_WAKER)
			continue;
		event->sample.is_waker = true;
		if (!note.is_bystander)
			continue;
		/* A thread of another PID namespace does not even show its name. */
		if (!event->tid)
			event->sample.comm = "[unknown]";
		event->pid = event->tid = 0;
		event->sample.cgroup = NULL;
	}
}

static struct error *hold(struct pairs *parts, const struct event *event, struct waits_note note)
{
	struct held *held = malloc(sizeof(*held));
	struct error *error;

	TRY_ALLOC(held);
	*held = (struct held){ { note.tid, note.part, event->time_ns, held_free },
			       .note = note,
			       .recorded_ns = event->time_ns };
	error = batch_add(&held->copy, event);
	if (error) {
		held_free(&held->beginning);
		return error;
	}
	held->event = held->copy.entries.items[0].event;
	return pairs_begin(parts, &held->beginning);
}

/* Adds a sample with the stacks of @part. */
static struct error *add(struct batch *batch, const struct event *part, uint64_t time_ns,
			 uint64_t length_ns, const struct waits_note *end)
{
	struct event event = *part;

	event.time_ns = time_ns;
	event.sample.period = length_ns;
	wait_note_apply(end, &event.sample);
	event.sample.payload = NULL;
	event.sample.payload_size = 0;
	return batch_add(batch, &event);
}

static const struct event *find(const struct wait_joiner *joiner, enum waits_part part,
				const struct waits_note *note)
{
	const struct held *held = pairs_find(&joiner->parts, note->tid, part);

	return held && held->note.serial == note->serial ? held->event : NULL;
}

/*
 * A waker is unwound when the wait ends. By then it may run another program, as a child of vfork()
 * does, in whose mappings its stack would have false frames.
 */
static struct error *add_waker(const struct wait_joiner *joiner, struct batch *batch,
			       struct event waker, const struct event *end,
			       const struct waits_note *note)
{
	const struct wait_joiner_exec *exec = &joiner->execs[waker.pid % WAIT_JOINER_EXEC_SLOTS];

	if (exec->pid == waker.pid && exec->time_ns > waker.time_ns) {
		waker.sample.snapshot = NULL;
		waker.sample.user_depth = 0;
		waker.sample.user_chain_end = STACK_KERNEL_ONLY;
	}
	return add(batch, &waker, end->time_ns, end->sample.period, note);
}

static struct error *end_wait(struct wait_joiner *joiner, struct batch *batch,
			      const struct event *end, const struct waits_note *note)
{
	const struct event *stacks =
		note->part == WAITS_WHOLE ? end : find(joiner, WAITS_STACK, note);
	const struct event *waker = note->has_waker ? find(joiner, WAITS_WAKER, note) : NULL;
	struct event bare_end = *end;

	bare_end.sample.user_chain_end = STACK_TRUNCATED;
	joiner->lost_stacks += !stacks;
	joiner->lost_wakers += note->has_waker && !waker;
	if (waker)
		TRY(add_waker(joiner, batch, *waker, end, note));
	TRY(add(batch, stacks ?: &bare_end, end->time_ns, end->sample.period, note));
	if (note->part != WAITS_SO_FAR)
		pairs_end(&joiner->parts, note->tid, WAITS_STACK);
	/* A sweep may split the wait of a thread that has been woken, whose rest then needs it. */
	if (note->has_waker)
		pairs_end(&joiner->parts, note->tid, WAITS_WAKER);
	return NULL;
}

/* For the perf backend: adds a sample for the part of a wait that has not been recorded yet. */
static struct error *add_so_far(const struct wait_joiner *joiner, struct batch *batch,
				struct held *held, uint64_t time_ns, bool goes_on)
{
	const struct sampler_options *options = joiner->options;
	uint64_t length_ns = time_ns - held->beginning.time_ns, since_ns = held->recorded_ns;

	if (time_ns <= since_ns || length_ns < options->min_wait_ns ||
	    (options->max_wait_ns && length_ns > options->max_wait_ns))
		return NULL;
	held->recorded_ns = time_ns;
	held->note.length_ns = length_ns;
	held->note.goes_on = goes_on;
	return add(batch, held->event, time_ns, time_ns - since_ns, &held->note);
}

static struct error *take_part(struct wait_joiner *joiner, struct batch *batch,
			       const struct event *event, const struct waits_note *note)
{
	struct held *held = pairs_find(&joiner->parts, note->tid, WAITS_STACK);

	switch (note->part) {
	case WAITS_STACK:
	case WAITS_WAKER:
		return hold(&joiner->parts, event, *note);
	case WAITS_PREEMPTION:
		if (held)
			held->note.state = WAITS_PREEMPTED;
		return NULL;
	case WAITS_RESUMPTION:
		if (held)
			TRY(add_so_far(joiner, batch, held, event->time_ns, false));
		pairs_end_owner(&joiner->parts, note->tid);
		return NULL;
	default:
		return end_wait(joiner, batch, event, note);
	}
}

/* Once the trigger is disabled, nothing will tell of the end of the waits that are under way. */
static struct error *end_all_if_disabled(struct wait_joiner *joiner, struct batch *batch,
					 uint64_t now_ns)
{
	if (!joiner->disabled_ns || joiner->disabled_ns > now_ns)
		return NULL;
	TRY(wait_joiner_sweep(joiner, batch, joiner->disabled_ns, 0));
	pairs_deinit(&joiner->parts);
	joiner->disabled_ns = 0;
	return NULL;
}

struct error *wait_joiner_join(struct wait_joiner *joiner, struct batch *batch, uint64_t now_ns)
{
	size_t count = batch->entries.count, kept = 0;

	if (!joiner->options)
		return NULL;
	/* By index, since the samples are added at the end meanwhile. */
	for (size_t i = 0; i < batch->entries.count; i++) {
		const struct batch_entry entry = batch->entries.items[i];
		struct waits_note note;

		TRY(end_all_if_disabled(joiner, batch, entry.time_ns));
		if (entry.event->type == EVENT_EXIT)
			pairs_end_owner(&joiner->parts, entry.event->tid);
		if (entry.event->type == EVENT_EXEC)
			joiner->execs[entry.event->pid % WAIT_JOINER_EXEC_SLOTS] =
				(struct wait_joiner_exec){ entry.event->pid, entry.time_ns };
		if (i < count && read_note(joiner, entry.event, &note))
			TRY(take_part(joiner, batch, entry.event, &note));
		else
			batch->entries.items[kept++] = entry;
	}
	batch->entries.count = kept;
	TRY(end_all_if_disabled(joiner, batch, now_ns));
	batch_sort(batch);
	TRY(batch_add_loss(batch, now_ns, LOSS_SAMPLES, joiner->lost_wakers));
	TRY(batch_add_loss(batch, now_ns, LOSS_STACK_BYTES, joiner->lost_stacks));
	joiner->lost_wakers = joiner->lost_stacks = 0;
	return NULL;
}

struct sweep {
	const struct wait_joiner *joiner;
	struct batch *batch;
	uint64_t now_ns, least_ns;
};

/* The perf backend has no wakers, so each part is a waiting thread's stacks. */
static struct error *sweep_wait(void *context, struct beginning *beginning, bool *ends)
{
	struct held *held = container_of(beginning, struct held, beginning);
	const struct sweep *sweep = context;

	if (held->recorded_ns + sweep->least_ns > sweep->now_ns)
		return NULL;
	/* An event on a whole CPU also sees a thread leave for good. */
	*ends = !proc_thread_is_alive(held->note.tid);
	if (*ends)
		return NULL;
	return add_so_far(sweep->joiner, sweep->batch, held, sweep->now_ns, sweep->least_ns > 0);
}

struct error *wait_joiner_sweep(struct wait_joiner *joiner, struct batch *batch, uint64_t now_ns,
				uint64_t least_ns)
{
	return pairs_visit(&joiner->parts, sweep_wait,
			   &(struct sweep){ joiner, batch, now_ns, least_ns });
}
