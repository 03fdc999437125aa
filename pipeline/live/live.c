#include "pipeline/live/live.h"

#include <poll.h>
#include <sys/resource.h>

#include "core/clock.h"
#include "pipeline/live/feedback.h"
#include "pipeline/live/heap_stage.h"
#include "pipeline/live/jit_watch.h"
#include "pipeline/live/queue.h"
#include "pipeline/live/shed.h"
#include "pipeline/live/trim_stage.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/opener.h"

#define TICK_NS (100 * NS_PER_MS)

/* With this much waiting for the stages, stack bytes are shed; and then samples. */
#define SHED_STACKS_BYTES (40 * MIB)
#define SHED_SAMPLES_BYTES (64 * MIB)
/* With more, the rings are left to fill, and the kernel counts what it cannot put there. */
#define MAX_QUEUED_BYTES (80 * MIB)

/* Threads that wait can be copied later, so a sweep takes a step only when the stages have room. */
#define SWEEP_QUEUED_BYTES (8 * MIB)
#define SWEEP_STEP_NS (2 * NS_PER_MS)

/*
 * A runtime that reads its process loses the samples that still wait when that ends. To keep them
 * a small share of a short run too, a pause between drains is a small share of the run so far.
 */
#define QUICK_DRAIN_NS (5 * NS_PER_MS)
#define PAUSES_IN_RUN 200

#define URGENT_NICE (-10)

struct live {
	struct sampler *sampler;
	const struct live_options *options;
	struct rotation *rotation;
	struct pipeline pipeline;
	struct stage *heap; /* in the pipeline, if the heap is recorded */
	struct feedback feedback;
	struct queue drained, opened;
	atomic_bool must_stop; /* a stage has failed, or the output is full */
};

static size_t queued_bytes(struct live *live)
{
	return live->drained.bytes + live->opened.bytes;
}

static struct error *lighten(struct live *live, struct batch **batch, uint64_t now_ns)
{
	OWNED(opener_free_batch) struct batch *light = NULL;
	size_t queued = queued_bytes(live);

	if (queued < SHED_STACKS_BYTES)
		return NULL;
	light = calloc(1, sizeof(*light));
	TRY_ALLOC(light);
	TRY(shed(*batch, queued < SHED_SAMPLES_BYTES ? SHED_STACKS : SHED_SAMPLES, now_ns, light));
	opener_free_batch(*batch);
	*batch = TAKE(light);
	return NULL;
}

/* @mark, if not NULL, is an event to end the batch with. */
static struct error *drain_once(struct live *live, struct event *mark)
{
	OWNED(opener_free_batch) struct batch *batch = calloc(1, sizeof(*batch));
	uint64_t now_ns;

	TRY_ALLOC(batch);
	if (queued_bytes(live) < SWEEP_QUEUED_BYTES)
		TRY(sampler_sweep(live->sampler));
	TRY(sampler_drain(live->sampler, batch, &now_ns));
	TRY(lighten(live, &batch, now_ns));
	if (mark) {
		mark->time_ns = now_ns;
		TRY(batch_add(batch, mark));
	}
	/* An empty one would wake two threads for nothing. */
	if (batch->entries.count)
		queue_put(&live->drained, TAKE(batch));
	return NULL;
}

static bool is_backed_up(struct live *live)
{
	return queued_bytes(live) > MAX_QUEUED_BYTES;
}

/* Returns whether the recording is to stop. */
static bool wait_until(struct live *live, uint64_t time_ns)
{
	struct pollfd fds[] = {
		{ .fd = live->options->stop_fd, .events = POLLIN },
		{ .fd = is_backed_up(live) ? -1 : sampler_fd(live->sampler), .events = POLLIN },
	};
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t left_ns = time_ns - MIN(time_ns, now_ns);
	uint64_t mapped_ns = live->feedback.reader_mapped_ns;

	if (sampler_is_sweeping(live->sampler))
		left_ns = MIN(left_ns, SWEEP_STEP_NS);
	if (mapped_ns)
		left_ns = MIN(left_ns,
			      MAX(excess(now_ns, mapped_ns) / PAUSES_IN_RUN, QUICK_DRAIN_NS));
	poll(fds, ARRAY_SIZE(fds), (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
	return fds[0].revents || live->must_stop;
}

static struct error *finish_sweep(struct live *live)
{
	while (sampler_is_sweeping(live->sampler)) {
		if (queued_bytes(live) < SWEEP_QUEUED_BYTES)
			TRY(drain_once(live, NULL));
		else
			poll(NULL, 0, SWEEP_STEP_NS / NS_PER_MS);
	}
	return NULL;
}

static struct error *drain_until_stopped(struct live *live)
{
	uint64_t tick_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t duration_ns = live->options->duration_ns;
	uint64_t end_ns = duration_ns ? tick_ns + duration_ns : UINT64_MAX;

	while (!wait_until(live, MIN(tick_ns, end_ns))) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		bool is_tick = now_ns >= tick_ns;

		if (duration_ns && !live->options->is_duration_fixed &&
		    sampler_is_waiting(live->sampler))
			end_ns = now_ns + duration_ns;
		if (now_ns >= end_ns || (is_tick && sampler_is_done(live->sampler)))
			break;
		if (is_tick)
			tick_ns = now_ns + TICK_NS;
		if (!is_backed_up(live))
			TRY(drain_once(live, is_tick ? &(struct event){ EVENT_TICK } : NULL));
	}
	TRY(sampler_stop(live->sampler));
	TRY(finish_sweep(live));
	return drain_once(live, &(struct event){ EVENT_END });
}

/*
 * For a thread that does little, and must do it before a ring fills or a process ends. On Linux
 * this affects the calling thread alone. It is left as it is without the privilege, or under
 * nice(1).
 */
static void raise_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, URGENT_NICE);
}

static void *run_drainer(void *argument)
{
	struct live *live = argument;
	struct error *error;

	raise_priority();
	error = drain_until_stopped(live);
	queue_close(&live->drained);
	return error;
}

/*
 * A program that starts makes a batch for each file that it maps. Once those are open, the stages
 * need not hear of them before the next sample or tick.
 */
static void pass_to_stages(struct live *live, struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		if (entry->event->type == EVENT_SAMPLE || entry->event->type == EVENT_TICK) {
			queue_put(&live->opened, batch);
			return;
		}
	}
	queue_put_quietly(&live->opened, batch);
}

/* After a failure, each thread still empties its queue, so that the one before it can end. */
static void *run_opener(void *argument)
{
	struct live *live = argument;
	struct opener opener = { live->pipeline.store, live->options->notes };
	CLEANUP(jit_watch_deinit) struct jit_watch jits = { live->pipeline.store };
	struct error *error = NULL;
	struct batch *batch;

	raise_priority();
	while ((batch = queue_take(&live->drained))) {
		if (!error)
			error = opener_open(&opener, batch);
		for (size_t i = 0; !error && i < batch->entries.count; i++)
			error = stage_take(&live->feedback.stage, batch->entries.items[i].event);
		if (!error)
			error = jit_watch_follow(&jits, batch);
		if (error)
			opener_free_batch(batch);
		else
			pass_to_stages(live, batch);
		while (!error && jits.due_ns && !queue_wait(&live->drained, jits.due_ns))
			error = jit_watch_poll(&jits);
		if (error)
			live->must_stop = true;
	}
	queue_close(&live->opened);
	return error;
}

/* At a tick every earlier event has been delivered, so no sample falls between two files. */
static struct error *take_tick(struct live *live, uint64_t time_ns)
{
	struct pipeline *pipeline = &live->pipeline;
	struct rotation *rotation = live->rotation;

	if (rotation && rotation_is_due(rotation, time_ns)) {
		if (live->heap)
			TRY(heap_stage_end_file(live->heap, time_ns));
		TRY(pipeline_flush(pipeline));
		TRY(rotation_switch_file(rotation, time_ns));
	}
	if (rotation && rotation_is_full(rotation))
		live->must_stop = true;
	return pipeline_limit_memory(pipeline);
}

static struct error *deliver(struct live *live, const struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		TRY(stage_take(live->pipeline.head, entry->event));
		if (entry->event->type == EVENT_TICK)
			TRY(take_tick(live, entry->time_ns));
	}
	return NULL;
}

static struct error *run_stages(struct live *live)
{
	struct error *error = NULL;
	struct batch *batch;

	while ((batch = queue_take(&live->opened))) {
		if (!error)
			error = deliver(live, batch);
		if (error)
			live->must_stop = true;
		opener_free_batch(batch);
	}
	return error;
}

static struct error *start(pthread_t *thread, const char *name, void *(*run)(void *),
			   struct live *live)
{
	int code = pthread_create(thread, NULL, run, live);

	if (code)
		return error_system(code, "cannot start a thread");
	pthread_setname_np(*thread, name);
	return NULL;
}

static struct error *join(pthread_t thread)
{
	void *error = NULL;

	pthread_join(thread, &error);
	return error;
}

static struct error *run_threads(struct live *live)
{
	pthread_t opener, drainer;
	struct error *error;

	TRY(start(&opener, "dwprof-open", run_opener, live));
	error = start(&drainer, "dwprof-drain", run_drainer, live);
	if (error) {
		queue_close(&live->drained);
	} else {
		error = run_stages(live);
		error = error_first(error, join(drainer));
	}
	return error_first(error, join(opener));
}

static void live_deinit(struct live *live)
{
	pipeline_deinit(&live->pipeline);
}

struct error *live_run(struct sampler *sampler, const struct live_options *options,
		       struct catalog *catalog, struct stage *sink, struct rotation *rotation)
{
	CLEANUP(live_deinit)
	struct live live = { .sampler = sampler,
			     .options = options,
			     .rotation = rotation,
			     .drained = QUEUE_INIT,
			     .opened = QUEUE_INIT };
	const struct sampler_options *sampling = sampler_options_of(sampler);
	const bool has_heap = trigger_plans_have(&sampling->triggers, TRIGGER_ALLOCATIONS);
	const struct pipeline_options stages = {
		.is_live = true,
		.feedback = &live.feedback.stage,
		.command_pid = sampling->command_pid,
		.skip = has_heap ? 0 : options->skip,
		.languages = sampling->languages,
		.max_stack = MIN(sampling->max_stack + (has_heap ? HEAP_STAGE_OWN_FRAMES : 0),
				 STACK_MAX_DEPTH),
		.demangle = options->names_at_once,
		.lines = lines_time_for(!options->no_debug_info, options->names_at_once),
		.hurry = options->hurry,
		.kallsyms_path = "/proc/kallsyms",
		.search.notes = options->notes,
	};

	live.feedback = (struct feedback){ { feedback_take },
					   PTHREAD_MUTEX_INITIALIZER,
					   sampler,
					   options->notes,
					   sampling->languages.hidden };
	TRY(pipeline_init(&live.pipeline, &stages, catalog, sink));
	TRY(pipeline_add_first(&live.pipeline, trim_stage_new(stages.kallsyms_path)));
	if (has_heap) {
		live.heap =
			heap_stage_new(live.pipeline.tracker, sampling->max_stack, options->skip);
		TRY(pipeline_add_after_naming(&live.pipeline, live.heap));
	}
	TRY(run_threads(&live));
	return stage_finish(live.pipeline.head);
}
