#include "pipeline/library/resolver.h"

#include "core/clock.h"
#include "core/lock.h"
#include "modules/running_kernel.h"
#include "pipeline/library/describer.h"
#include "pipeline/library/watch_thread.h"

#define TIDY_INTERVAL_NS (100 * NS_PER_MS)

struct resolver {
	struct watch_thread *watch; /* or NULL */

	pthread_mutex_t lock; /* for what follows, which the watch thread uses too */
	struct catalog catalog;
	struct pipeline pipeline;
	struct describer describer;
	uint64_t tidy_ns;
};

static struct error *announce_machine(struct resolver *resolver)
{
	struct event header = { EVENT_HEADER,
				.header = { .arch = ARCH_HOST,
					    .backend = "bpf",
					    .pointer_auth_mask = arch_host_pointer_auth_mask() } };
	struct event kernel = { EVENT_MAPPING, .mapping = running_kernel_mapping() };

	TRY(stage_take(resolver->pipeline.head, &header));
	return stage_take(resolver->pipeline.head, &kernel);
}

struct error *resolver_new(const struct pipeline_options *options, struct stage *sink,
			   struct resolver **result)
{
	OWNED(resolver_free) struct resolver *resolver = malloc(sizeof(*resolver));
	struct pipeline_options live = *options;

	TRY_ALLOC(resolver);
	*resolver = (struct resolver){ .lock = PTHREAD_MUTEX_INITIALIZER };
	live.is_live = live.names_at_once = live.gives_addresses = true;
	describer_init(&resolver->describer, sink);
	TRY(pipeline_init(&resolver->pipeline, &live, &resolver->catalog,
			  &resolver->describer.stage));
	TRY(announce_machine(resolver));
	*result = TAKE(resolver);
	return NULL;
}

void resolver_free(struct resolver *resolver)
{
	watch_thread_free_cleanup(&resolver->watch);
	pipeline_deinit(&resolver->pipeline);
	describer_deinit(&resolver->describer);
	catalog_deinit(&resolver->catalog);
	free(resolver);
}

struct error *resolver_follow(struct resolver *resolver, uint32_t pid)
{
	LOCK_SCOPE(&resolver->lock);

	if (!resolver->watch)
		TRY(watch_thread_start(resolver->pipeline.head, &resolver->lock,
				       resolver->pipeline.store,
				       resolver->pipeline.options.search.notes, &resolver->watch));
	return watch_thread_add(resolver->watch, pid);
}

struct error *resolver_tell(struct resolver *resolver, uint32_t pid,
			    const struct mapping_event *mapping)
{
	LOCK_SCOPE(&resolver->lock);

	TRY(unfollowed_tell(&resolver->pipeline.tracker->unfollowed, pid, mapping));
	return describer_update(&resolver->describer, pid);
}

struct error *resolver_forget(struct resolver *resolver, uint32_t pid)
{
	LOCK_SCOPE(&resolver->lock);

	unfollowed_forget(&resolver->pipeline.tracker->unfollowed, pid);
	space_runtimes_drop(&resolver->pipeline.tracker->space_runtimes, pid);
	return describer_update(&resolver->describer, pid);
}

struct error *resolver_describe(struct resolver *resolver, int map_fd, uint32_t pid_namespace)
{
	LOCK_SCOPE(&resolver->lock);

	return describer_start(&resolver->describer, resolver->pipeline.tracker, map_fd,
			       pid_namespace);
}

/* Only a call makes the caches grow, so only a call need bound them. */
static struct error *tidy(struct resolver *resolver, uint64_t now_ns)
{
	struct pipeline *pipeline = &resolver->pipeline;
	uint64_t oldest_ns = excess(now_ns, pipeline->options.history_ns);

	TRY(pipeline_limit_frames(pipeline));
	if (now_ns < resolver->tidy_ns)
		return NULL;
	resolver->tidy_ns = now_ns + TIDY_INTERVAL_NS;
	TRY(unfollowed_sweep(&pipeline->tracker->unfollowed, oldest_ns));
	TRY(space_runtimes_sweep(&pipeline->tracker->space_runtimes, oldest_ns));
	TRY(pipeline_limit_files(pipeline));
	store_close_idle(pipeline->store);
	return NULL;
}

struct error *resolver_take(struct resolver *resolver, struct event *event)
{
	LOCK_SCOPE(&resolver->lock);

	if (resolver->watch)
		TRY(watch_thread_catch_up(resolver->watch, event->time_ns ?: UINT64_MAX));
	TRY(tidy(resolver, clock_ns(CLOCK_MONOTONIC)));
	event->sample.comm = "";
	return stage_take(resolver->pipeline.head, event);
}
