#include "pipeline/library/resolver.h"

#include <errno.h>

#include "core/clock.h"
#include "modules/running_kernel.h"
#include "pipeline/address_stage.h"
#include "pipeline/library/watch_thread.h"
#include "pipeline/name/jit_lookup.h"
#include "pipeline/track/atlas.h"
#include "pipeline/track/history_stage.h"
#include "sampler/proc.h"
#include "sampler/watch.h"

_Static_assert(RESOLVER_ALL_PROCESSES == WATCH_ALL, "the id is handed on");

#define TIDY_INTERVAL_NS (100 * NS_PER_MS)

/* For addresses without a time, a listing serves this long if it has them all. */
#define LISTING_LIFETIME_NS (10 * NS_PER_MS)

/* On x86-64 and arm64 the kernel has the upper half of the addresses. */

struct resolver {
	struct watch_thread *watch; /* or NULL */
	uint64_t history_ns;

	pthread_mutex_t lock; /* for what follows, which the watch thread uses too */
	struct catalog catalog;
	struct pipeline pipeline;
	struct stage *keeper, *addresses; /* before and after the pipeline */
	struct history history;
	struct atlas atlas;
	struct jit_lookup lookup;
	struct space *empty;
	const struct module *kernel, *unknown;
	uint64_t tidy_ns;
	VECTOR(struct frame *) frames;
};

static struct resolver *lock(struct resolver *resolver)
{
	pthread_mutex_lock(&resolver->lock);
	return resolver;
}

static void unlock(struct resolver *resolver)
{
	pthread_mutex_unlock(&resolver->lock);
}

DEFINE_OWNED(struct resolver, unlock)

static struct error *announce_machine(struct resolver *resolver)
{
	struct event header = { EVENT_HEADER,
				.header = { .arch = ARCH_HOST,
					    .backend = "bpf",
					    .pointer_auth_mask = arch_host_pointer_auth_mask() } };
	struct event kernel = { EVENT_MAPPING, .mapping = running_kernel_mapping() };

	TRY(stage_take(resolver->pipeline.head, &header));
	TRY(stage_take(resolver->pipeline.head, &kernel));
	resolver->kernel = kernel.mapping.module;
	return NULL;
}

struct error *resolver_new(const struct pipeline_options *options, uint64_t history_ns,
			   struct stage *sink, struct resolver **result)
{
	OWNED(resolver_free) struct resolver *resolver = malloc(sizeof(*resolver));
	struct pipeline_options live = *options;
	struct pipeline *pipeline;

	TRY_ALLOC(resolver);
	pipeline = &resolver->pipeline;
	*resolver = (struct resolver){ .history_ns = history_ns,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .addresses = address_stage_new(STACK_MAX_DEPTH),
				       .atlas.pipeline = pipeline,
				       .lookup.catalog = &resolver->catalog };
	history_init(&resolver->history);
	TRY_ALLOC(resolver->addresses);
	resolver->addresses->next = sink;
	live.is_live = live.names_at_once = true;
	TRY(pipeline_init(pipeline, &live, &resolver->catalog, resolver->addresses));
	TRY(pipeline_add_before_naming(pipeline, jit_lookup_stage_new(&resolver->lookup)));
	resolver->keeper = history_stage_new(&resolver->history, pipeline->processes, history_ns);
	resolver->empty = space_new(&pipeline->processes->last_tag);
	resolver->unknown = catalog_module(&resolver->catalog, MODULE_UNKNOWN, NULL);
	TRY_ALLOC(resolver->keeper && resolver->empty && resolver->unknown);
	resolver->keeper->next = pipeline->head;
	TRY(announce_machine(resolver));
	*result = TAKE(resolver);
	return NULL;
}

void resolver_free(struct resolver *resolver)
{
	watch_thread_free_cleanup(&resolver->watch);
	space_release(resolver->empty);
	atlas_deinit(&resolver->atlas);
	history_deinit(&resolver->history);
	stage_free(resolver->keeper);
	pipeline_deinit(&resolver->pipeline);
	stage_free(resolver->addresses);
	catalog_deinit(&resolver->catalog);
	vector_deinit(&resolver->frames);
	free(resolver);
}

struct error *resolver_follow(struct resolver *unlocked, uint32_t pid)
{
	OWNED(unlock) struct resolver *resolver = lock(unlocked);

	if (!resolver->watch)
		TRY(watch_thread_start(resolver->keeper, &resolver->lock, resolver->pipeline.store,
				       resolver->pipeline.options.search.notes, &resolver->watch));
	return watch_thread_add(resolver->watch, pid);
}

struct error *resolver_tell(struct resolver *unlocked, uint32_t pid,
			    const struct mapping_event *mapping)
{
	OWNED(unlock) struct resolver *resolver = lock(unlocked);

	return atlas_tell(&resolver->atlas, pid, mapping);
}

void resolver_forget(struct resolver *resolver, uint32_t pid)
{
	lock(resolver);
	atlas_forget(&resolver->atlas, pid);
	unlock(resolver);
}

/* Only a call makes the caches grow, so only a call need bound them. */
static struct error *tidy(struct resolver *resolver, uint64_t now_ns)
{
	struct pipeline *pipeline = &resolver->pipeline;

	TRY(pipeline_limit_frames(pipeline));
	if (now_ns < resolver->tidy_ns)
		return NULL;
	resolver->tidy_ns = now_ns + TIDY_INTERVAL_NS;
	TRY(atlas_sweep(&resolver->atlas, now_ns - MIN(now_ns, resolver->history_ns)));
	TRY(pipeline_limit_files(pipeline));
	store_close_idle(pipeline->store);
	return NULL;
}

static struct error *prepare(struct resolver *resolver, uint64_t time_ns)
{
	if (resolver->watch)
		TRY(watch_thread_catch_up(resolver->watch, time_ns));
	return tidy(resolver, clock_ns(CLOCK_MONOTONIC));
}

/* The process, if it is followed and still has the space that it had at @time_ns. */
static struct process *unchanged_since(const struct resolver *resolver, uint32_t pid,
				       uint64_t time_ns)
{
	struct process *process = map_get(&resolver->pipeline.processes->by_pid, pid);

	return process && process->space_since_ns <= time_ns &&
			       process->space_since_ns != HISTORY_HAS_EXITED
		       ? process
		       : NULL;
}

/* Not known unless the process is followed. A moment that is forgotten has no mappings at all. */
static struct code_view past_view(const struct resolver *resolver, uint32_t pid, uint64_t time_ns)
{
	struct code_view view = history_find(&resolver->history, pid, time_ns);

	if (!view.space && map_get(&resolver->pipeline.processes->by_pid, pid))
		view.space = resolver->empty;
	return view;
}

struct error *resolver_unwind(struct resolver *unlocked, struct event *event, bool is_visible)
{
	OWNED(unlock) struct resolver *resolver = lock(unlocked);
	struct code_view view = { atlas_told(&resolver->atlas, event->pid) };

	TRY(prepare(resolver, event->time_ns));
	event->sample.comm = "";
	resolver->lookup.jit = NULL;
	if (!view.space && is_visible) {
		if (unchanged_since(resolver, event->pid, event->time_ns))
			return stage_take(resolver->pipeline.head, event);
		view = past_view(resolver, event->pid, event->time_ns);
		if (!view.space)
			TRY(atlas_list(&resolver->atlas, event->pid, event->time_ns, &view));
	}
	TRY(jit_lookup_use(&resolver->lookup, view.jit, event->time_ns));
	event->sample.jit = view.jit;
	event->sample.space = view.space ?: resolver->empty;
	return stage_take(resolver->pipeline.unwind, event);
}

static bool is_return(const struct address_query *query, uint32_t index)
{
	return index >= query->first_return;
}

static bool has_user_addresses_outside(const struct address_query *query, const struct space *space)
{
	for (uint32_t i = 0; i < query->count; i++) {
		uint64_t address = query->addresses[i];

		if (!(address & KERNEL_HALF) && !space_find(space, address - is_return(query, i)))
			return true;
	}
	return false;
}

static struct code_view followed_view(const struct resolver *resolver, uint32_t pid,
				      uint64_t time_ns)
{
	const struct process *process = unchanged_since(resolver, pid, time_ns ?: UINT64_MAX);

	if (process)
		return (struct code_view){ process->space, process->jit };
	if (time_ns)
		return past_view(resolver, pid, time_ns);
	/* A process that is not followed may have the id by now. */
	return proc_is_alive(pid) ? (struct code_view){ 0 }
				  : history_latest(&resolver->history, pid);
}

static struct error *find_view(struct resolver *resolver, const struct address_query *query,
			       uint64_t now_ns, struct code_view *view)
{
	*view = (struct code_view){ atlas_told(&resolver->atlas, query->pid) };
	if (!view->space)
		*view = followed_view(resolver, query->pid, query->time_ns);
	if (view->space)
		return NULL;
	TRY(atlas_list(&resolver->atlas, query->pid, now_ns - LISTING_LIFETIME_NS, view));
	if (view->space && has_user_addresses_outside(query, view->space))
		TRY(atlas_list(&resolver->atlas, query->pid, now_ns, view));
	if (!view->space)
		*view = history_latest(&resolver->history, query->pid);
	if (view->space)
		return NULL;
	return error_new(ESRCH,
			 "the mappings of process %u are not known: it has gone, or this user "
			 "may not read /proc/%u/maps",
			 query->pid, query->pid);
}

static struct frame *frame_at(struct resolver *resolver, const struct space *space,
			      uint64_t address, bool is_return_address)
{
	const struct mapping *mapping = space_find(space, address - is_return_address);
	struct frame key = { .module = resolver->unknown,
			     .offset = address,
			     .kind = FRAME_UNMAPPED,
			     .is_return = is_return_address };

	if (address & KERNEL_HALF) {
		key.module = resolver->kernel;
		key.kind = FRAME_KERNEL;
	} else if (mapping) {
		key.module = mapping->module;
		key.kind = mapping->kind;
		key.offset = mapping_frame_offset(mapping, address);
	}
	return catalog_frame(&resolver->catalog, &key);
}

struct error *resolver_name(struct resolver *unlocked, const struct address_query *query)
{
	OWNED(unlock) struct resolver *resolver = lock(unlocked);
	struct event event = { EVENT_SAMPLE, query->pid, .sample.addresses = query->addresses };
	struct code_view view = { resolver->empty };
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), time_ns = query->time_ns ?: now_ns;

	TRY(prepare(resolver, query->time_ns ?: UINT64_MAX));
	if (has_user_addresses_outside(query, view.space))
		TRY(find_view(resolver, query, now_ns, &view));
	TRY(jit_lookup_use(&resolver->lookup, view.jit, time_ns));
	TRY_ALLOC(vector_extend(&resolver->frames, query->count));
	for (uint32_t i = 0; i < query->count; i++) {
		struct frame *frame =
			frame_at(resolver, view.space, query->addresses[i], is_return(query, i));

		TRY_ALLOC(frame);
		TRY(jit_lookup_frame(&resolver->lookup, time_ns, &frame));
		resolver->frames.items[i] = frame;
		TRY(stage_take(resolver->pipeline.unwind,
			       &(struct event){ EVENT_NAME, .frame = frame }));
	}
	event.sample.stack = (struct stack){ resolver->frames.items, query->count };
	return stage_pass(resolver->addresses, &event);
}
