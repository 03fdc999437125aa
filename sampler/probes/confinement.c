#include "sampler/probes/confinement.h"

#include <errno.h>
#include <sched.h>

#include "sampler/access.h"
#include "sampler/targets/targets.h"

#define MAX_LISTINGS 8

/* Each event takes memory and a descriptor. */
#define MAX_EVENTS 16384

/* At every hit, the kernel searches a uprobe's events for one of that process. */
#define MAX_PROCESSES 1024

/* With more than this, closing the events one by one takes too long: see confinement_deinit(). */
#define FEW_PROCESSES 64

/*
 * At a context switch the kernel may swap the inherited events of two relatives. When one of them
 * then ends, it takes the other's breakpoints with it. PERF_SAMPLE_READ forbids the swap, and
 * kernels before 6.12, which cannot do that, refuse it: see perf_event_context_sched_out().
 *
 * Opening an event makes the kernel visit every process that maps the file, unless it has
 * enable_on_exec. So the one that is not inherited comes last, and sets all the breakpoints.
 */
static struct perf_event_attr uprobe_attr(uint64_t id, bool inherits)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_TRACEPOINT,
					 .config = id,
					 .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
					 .disabled = true,
					 .inherit = inherits,
					 .enable_on_exec = inherits };
}

struct error *confinement_check_kernel(void)
{
	struct perf_event_attr attr = uprobe_attr(0, true);
	OWNED(close) int fd = -1;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = true;
	fd = perf_open(&attr, PERF_SCOPE_SELF, PERF_ANY_CPU);
	if (fd < 0 && errno == EINVAL)
		return error_new(EOPNOTSUPP, "this kernel is older than Linux 6.12");
	return fd < 0 ? error_system(errno, "cannot open a perf event") : NULL;
}

struct error *confinement_init(struct confinement *confinement,
			       const struct sampler_options *options, size_t place_count)
{
	CLEANUP(targets_deinit) struct targets targets = { 0 };

	TRY(confinement_check_kernel());
	TRY(targets_list(&targets, options, NULL));
	if (targets.pids.count > MAX_PROCESSES)
		return error_new(E2BIG, "there are over %d target processes", MAX_PROCESSES);
	if (targets.threads.count * place_count > MIN(access_event_fd_limit(), MAX_EVENTS))
		return error_new(EMFILE, "the targets have too many threads for %zu probed places",
				 place_count);
	confinement->options = options;
	return definitions_init(&confinement->definitions);
}

struct error *confinement_add(struct confinement *confinement, const struct probe *probe,
			      const struct probe_place *place)
{
	struct confined_uprobe uprobe = { probe, place };

	TRY(definitions_add(&confinement->definitions, place, &uprobe.id));
	TRY_ALLOC(vector_push(&confinement->uprobes, uprobe));
	return NULL;
}

struct perf_scope confinement_describe(const struct confinement *confinement,
				       const struct probe_place *place,
				       struct perf_event_attr *attr)
{
	vector_for_each(uprobe, &confinement->uprobes) {
		if (uprobe->place == place)
			*attr = uprobe_attr(uprobe->id, false);
	}
	/* The event's process gets the breakpoint too, and this one sleeps until the end. */
	return (struct perf_scope){ confinement->definitions.remover };
}

static struct error *set_uprobes(struct confinement *confinement, struct perf_scope scope)
{
	bool is_thread = perf_scope_is_thread(scope);

	vector_for_each(uprobe, &confinement->uprobes) {
		const struct perf_event_attr attr = uprobe_attr(uprobe->id, is_thread);
		OWNED(close)
		int fd = perf_open(&attr, scope,
				   is_thread ? PERF_ANY_CPU : (uint32_t)sched_getcpu());

		if (fd < 0)
			return errno == ESRCH ? NULL
					      : probe_refusal(errno, uprobe->probe, uprobe->place);
		TRY_ALLOC(vector_push(&confinement->events, fd));
		take_fd(&fd);
	}
	return NULL;
}

/* A thread that starts meanwhile may have inherited events or not. A second set does no harm. */
struct error *confinement_cover(struct confinement *confinement)
{
	const struct sampler_options *options = confinement->options;
	CLEANUP(map_deinit) struct map covered = { 0 };

	for (unsigned i = 0; i < MAX_LISTINGS; i++) {
		CLEANUP(targets_deinit) struct targets targets = { 0 };
		size_t before = covered.count;

		TRY(targets_list(&targets, options, NULL));
		map_for_each(thread, &targets.threads) {
			if (map_get_number(&covered, thread->key))
				continue;
			TRY_ALLOC(map_set_number(&covered, thread->key, true));
			TRY(set_uprobes(confinement, (struct perf_scope){ (int)thread->key }));
		}
		if (covered.count == before)
			return NULL;
	}
	notes_add(options->notes,
		  "threads kept starting while dwprof attached, and a few may lack the uprobes");
	return NULL;
}

static struct error *lift(struct confinement *confinement, uint32_t pid)
{
	confinement->is_lifted = true;
	notes_add(confinement->options->notes,
		  "process %u ran a set-ID program, which drops its uprobes: its first hits may be "
		  "missing, and other processes that reach a uprobe are now slowed too",
		  pid);
	return set_uprobes(confinement, PERF_SCOPE_ALL);
}

/*
 * A thread that executes a set-user-ID or set-group-ID program loses its events. The kernel reports
 * that as an exit, between the exec and the first mapping: see begin_new_exec().
 */
struct error *confinement_follow(struct confinement *confinement, const struct batch *batch)
{
	if (!confinement_is_in_use(confinement))
		return NULL;
	for (size_t i = 0; !confinement->is_lifted && i < batch->entries.count; i++) {
		const struct event *event = batch->entries.items[i].event;

		if (event->type == EVENT_EXEC)
			TRY_ALLOC(map_set_number(&confinement->execing, event->tid, true));
		else if (event->type == EVENT_MAPPING)
			map_remove(&confinement->execing, event->tid);
		else if (event->type == EVENT_EXIT &&
			 map_get_number(&confinement->execing, event->tid))
			return lift(confinement, event->pid);
	}
	return NULL;
}

static bool has_many_processes(const struct confinement *confinement)
{
	CLEANUP(targets_deinit) struct targets targets = { 0 };

	error_free(targets_list(&targets, confinement->options, NULL));
	return targets.pids.count > FEW_PROCESSES;
}

/*
 * As each target's last event closes, the kernel visits every process that maps the file, unless
 * there is an event for all processes. That slows the others for a moment, but far less.
 */
void confinement_deinit(struct confinement *confinement)
{
	if (confinement->events.count && !confinement->is_lifted && has_many_processes(confinement))
		error_free(set_uprobes(confinement, PERF_SCOPE_ALL));
	vector_for_each(event, &confinement->events)
		close(*event);
	vector_deinit(&confinement->events);
	vector_deinit(&confinement->uprobes);
	map_deinit(&confinement->execing);
	definitions_deinit(&confinement->definitions);
}
