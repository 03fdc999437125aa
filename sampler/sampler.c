#include "sampler/sampler.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/utsname.h>

#include "core/clock.h"
#include "modules/running_kernel.h"
#include "sampler/access.h"
#include "sampler/app_follower.h"
#include "sampler/attachment.h"
#include "sampler/enabler.h"
#include "sampler/heap/coverage.h"
#include "sampler/targets/command.h"
#include "sampler/targets/cpus.h"
#include "sampler/targets/proc.h"
#include "sampler/unsampled.h"
#include "sampler/wait_joiner.h"

struct sampler {
	const struct sampler_options *options;
	struct utsname system;
	id_list online;
	struct trigger_set trigger_set;
	struct backend backend;
	struct attachment attachment;
	struct cgroup_names cgroup_names;
	struct wait_joiner joiner;
	uint64_t swept_ns; /* when the waits that were under way were last recorded */
	struct heap_coverage heap_coverage;
	struct unsampled unsampled;
	struct enabler enabler;
	struct app_follower app;

	int epoll_fd;
	struct batch early; /* what belongs in the next batch */
};

/* Edge-triggered, since the BPF ring polls as readable whenever it is not empty. */
static struct error *watch(struct sampler *sampler, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (fd >= 0 && epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return error_system(errno, "cannot watch a ring, a timer or --control");
	return NULL;
}

static struct error *watch_rings(struct sampler *sampler)
{
	const struct attachment *attachment = &sampler->attachment;
	const struct backend *backend = &sampler->backend;
	const perf_rings *all[] = { &backend->side_rings, &backend->perf.rings,
				    &attachment->switches.rings, &attachment->alert.rings };

	sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll_fd < 0)
		return error_system(errno, "cannot watch the rings");
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		vector_for_each(ring, all[i])
			TRY(watch(sampler, ring->fd));
	}
	if (backend->bpf)
		TRY(watch(sampler, bpf_sampler_fd(backend->bpf)));
	TRY(watch(sampler, attachment->alert.timer_fd));
	TRY(watch(sampler, sampler->app.timer_fd));
	return watch(sampler, sampler->enabler.control.fd);
}

static struct error *choose_backend(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	const struct bpf_sampler_setup setup = {
		.options = options,
		.cpu_limit = cpus_limit(&sampler->online),
		.filter = sampler->attachment.filter,
		.cgroup = &sampler->attachment.cgroup,
		.cgroup_names = &sampler->cgroup_names,
	};

	TRY(access_check());
	TRY(trigger_set_init(&sampler->trigger_set, options,
			     options->cpus.count ? &options->cpus : &sampler->online,
			     &sampler->attachment.targets.pids));
	/* Before the backend, which may take all the memory that this user may lock. */
	TRY(mapping_alert_init(&sampler->attachment.alert, &sampler->online));
	return backend_init(&sampler->backend, &setup, &sampler->trigger_set, &sampler->online);
}

static bool perf_would_keep_cpu(const struct sampler_options *options,
				const struct trigger *trigger)
{
	return options->all_processes || options->cgroup || options->cpus.count ||
	       trigger->perf_type == PERF_TYPE_TRACEPOINT;
}

static struct error *announce(struct sampler *sampler, uint64_t time_ns)
{
	const struct backend *backend = &sampler->backend;
	const struct event header = {
		.type = EVENT_HEADER,
		.time_ns = time_ns,
		.header = {
			.format = "",
			.arch = ARCH_HOST,
			.recorder = "dwprof " DWPROF_VERSION,
			.backend = backend->bpf ? "bpf" : "perf",
			.hostname = sampler->system.nodename,
			.kernel_release = sampler->system.release,
			.command_line = sampler->options->command_line,
			.wall_time_ns = clock_ns(CLOCK_REALTIME),
			.cpu_count = sampler->online.count,
			.pointer_auth_mask = arch_host_pointer_auth_mask(),
			.stack_bytes = backend->bpf ? sampler->options->stack_bytes :
						      backend->perf.stack_bytes,
		},
	};
	const struct event kernel = { .type = EVENT_MAPPING,
				      .pid = UINT32_MAX,
				      .time_ns = time_ns,
				      .mapping = running_kernel_mapping() };

	TRY(batch_add(&sampler->early, &header));
	vector_for_each(resolved, &sampler->trigger_set.triggers) {
		struct event trigger = { .type = EVENT_TRIGGER,
					 .time_ns = time_ns,
					 .trigger = resolved->trigger };

		trigger.trigger.shows_cpu =
			perf_would_keep_cpu(sampler->options, &resolved->trigger);
		if (!backend->bpf && resolved->probe && resolved->probe->kernel_format)
			trigger.trigger.format = resolved->probe->kernel_format;
		TRY(batch_add(&sampler->early, &trigger));
	}
	return batch_add(&sampler->early, &kernel);
}

static struct error *describe_targets(struct sampler *sampler, uint64_t time_ns)
{
	struct attachment *attachment = &sampler->attachment;

	TRY(attachment_refresh(attachment));
	vector_for_each(pid, &attachment->targets.pids)
		TRY(proc_describe(*pid, time_ns, &sampler->early));
	return NULL;
}

/* The times of -D count from the start of an app that is awaited. */
static struct error *start_schedule(struct sampler *sampler)
{
	if (sampler_is_waiting(sampler))
		return NULL;
	TRY(schedule_start(&sampler->enabler.schedule, &sampler->options->windows));
	return watch(sampler, sampler->enabler.schedule.fd);
}

static struct error *begin(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	uint64_t time_ns = clock_ns(CLOCK_MONOTONIC);

	TRY(announce(sampler, time_ns));
	/* A refusal is reported when the process's mappings come by. */
	for (size_t i = 0; i < options->first_walked.count; i++)
		sampler_walk(sampler, options->first_walked.items[i].pid,
			     &options->first_walked.items[i].description);
	/* Changes are followed from before /proc is read, so that none falls between the two. */
	TRY(attachment_switch_side_band(&sampler->attachment, true));
	if (!options->command_pid)
		TRY(describe_targets(sampler, time_ns));
	TRY(unsampled_init(&sampler->unsampled, &sampler->backend, &sampler->trigger_set, options,
			   &sampler->attachment.targets.pids));
	sampler->swept_ns = time_ns;
	TRY(start_schedule(sampler));
	TRY(enabler_start(&sampler->enabler));
	return app_follower_start(&sampler->app);
}

struct error *sampler_start(const struct sampler_options *options, struct sampler **result)
{
	OWNED(sampler_free) struct sampler *sampler = malloc(sizeof(*sampler));

	TRY_ALLOC(sampler);
	*sampler = (struct sampler){ .options = options, .epoll_fd = -1 };
	sampler->enabler = (struct enabler){ .options = options,
					     .trigger_set = &sampler->trigger_set,
					     .backend = &sampler->backend,
					     .switch_events = &sampler->attachment.switches.events,
					     .joiner = &sampler->joiner,
					     .early = &sampler->early,
					     .schedule = SCHEDULE_INIT,
					     .control = CONTROL_INIT };
	sampler->app = (struct app_follower){ &sampler->attachment, &sampler->backend,
					      &sampler->unsampled, .timer_fd = -1 };
	uname(&sampler->system);
	cgroup_names_init(&sampler->cgroup_names);
	TRY(control_open(&sampler->enabler.control, options->control));
	TRY(proc_list_online_cpus(&sampler->online));
	TRY(cpus_check(&options->cpus, &sampler->online));
	TRY(attachment_init(&sampler->attachment, options, &sampler->online));
	TRY(choose_backend(sampler));
	wait_joiner_init(&sampler->joiner, options, &sampler->trigger_set);
	TRY(heap_coverage_init(&sampler->heap_coverage, &sampler->trigger_set.probes,
			       options->notes));
	TRY(attachment_open(&sampler->attachment, &sampler->backend));
	TRY(app_follower_init(&sampler->app));
	TRY(watch_rings(sampler));
	TRY(bpf_probes_attach(&sampler->backend.probes, &sampler->attachment.targets.pids));
	TRY(begin(sampler));
	backend_explain(&sampler->backend, options, &sampler->trigger_set);
	if (options->command && !sampler->backend.bpf)
		command_explain(options->command, options->notes);
	*result = TAKE(sampler);
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	app_follower_deinit(&sampler->app);
	attachment_deinit(&sampler->attachment);
	backend_deinit(&sampler->backend);
	wait_joiner_deinit(&sampler->joiner);
	heap_coverage_deinit(&sampler->heap_coverage);
	trigger_set_deinit(&sampler->trigger_set);
	cgroup_names_deinit(&sampler->cgroup_names);
	unsampled_deinit(&sampler->unsampled);
	enabler_deinit(&sampler->enabler);
	close_cleanup(&sampler->epoll_fd);
	batch_deinit(&sampler->early);
	vector_deinit(&sampler->online);
	free(sampler);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->epoll_fd;
}

static void forget_wakeups(const struct sampler *sampler)
{
	struct epoll_event events[64];

	while (epoll_wait(sampler->epoll_fd, events, ARRAY_SIZE(events), 0) == ARRAY_SIZE(events))
		continue;
}

static bool is_sweep_due(struct sampler *sampler)
{
	uint64_t interval_ns = sampler->options->split_wait_ns, now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!interval_ns || now_ns < sampler->swept_ns + interval_ns)
		return false;
	sampler->swept_ns = now_ns;
	return true;
}

static struct error *join_waits(struct sampler *sampler, struct batch *batch, uint64_t now_ns,
				bool sweeps)
{
	TRY(wait_joiner_join(&sampler->joiner, batch, now_ns));
	if (!sweeps || sampler->backend.bpf)
		return NULL;
	return wait_joiner_sweep(&sampler->joiner, batch, now_ns,
				 sampler->options->split_wait_ns / 2);
}

static struct error *follow_app(struct sampler *sampler, struct batch *batch, uint64_t now_ns)
{
	bool was_waiting = sampler_is_waiting(sampler);

	TRY(app_follower_follow(&sampler->app, batch, now_ns));
	return was_waiting ? start_schedule(sampler) : NULL;
}

struct error *sampler_drain(struct sampler *sampler, struct batch *batch, uint64_t *now_ns)
{
	bool sweeps = is_sweep_due(sampler);
	struct drain_round round;

	forget_wakeups(sampler);
	TRY(enabler_follow(&sampler->enabler));
	if (sweeps && sampler->backend.waits)
		TRY(bpf_waits_split(sampler->backend.waits));
	unsampled_measure(&sampler->unsampled, false);
	TRY(mapping_alert_rearm(&sampler->attachment.alert, &sampler->backend.side_rings,
				clock_ns(CLOCK_MONOTONIC)));
	round = drain_round_begin(batch, &sampler->early);
	*now_ns = round.horizon_ns;
	TRY(side_band_drain(&sampler->attachment.side_band, &sampler->backend.side_rings, &round));
	TRY(switch_events_drain(&sampler->attachment.switches, &round));
	TRY(backend_drain(&sampler->backend, &round));
	TRY(reattach_lost_events(&sampler->attachment, &sampler->backend, batch));
	batch_sort(batch);
	wait_joiner_hide_bystanders(&sampler->joiner, batch);
	TRY(pid_filter_apply(&sampler->attachment.pid_filter, batch));
	TRY(follow_app(sampler, batch, *now_ns));
	mapping_alert_follow(&sampler->attachment.alert, batch);
	TRY(confinement_follow(&sampler->backend.probes.confinement, batch));
	TRY(heap_coverage_follow(&sampler->heap_coverage, batch, *now_ns));
	TRY(join_waits(sampler, batch, *now_ns, sweeps));
	if (!sampler->backend.bpf || !sampler->cgroup_names.mount)
		TRY(cgroup_names_fill(&sampler->cgroup_names, batch));
	return unsampled_settle(&sampler->unsampled, batch, *now_ns);
}

bool sampler_is_sweeping(const struct sampler *sampler)
{
	return sampler->backend.waits && bpf_waits_is_sweeping(sampler->backend.waits);
}

struct error *sampler_sweep(struct sampler *sampler)
{
	return sampler->backend.waits ? bpf_waits_step(sampler->backend.waits, &sampler->early)
				      : NULL;
}

const char *sampler_walk(const struct sampler *sampler, uint32_t pid,
			 const struct walker_description *description)
{
	if (!sampler->backend.bpf)
		return "they need the BPF backend";
	if (!sampler->options->stack_bytes)
		return "they need --call-graph dwarf";
	if (!bpf_sampler_walk(sampler->backend.bpf, pid, description))
		return "too many processes have an interpreter, so some lack them";
	return NULL;
}

void sampler_follow(const struct sampler *sampler, const struct event *event)
{
	if (sampler->backend.bpf)
		bpf_sampler_follow(sampler->backend.bpf, event);
}

bool sampler_is_waiting(const struct sampler *sampler)
{
	return app_follower_is_waiting(&sampler->app);
}

bool sampler_is_done(const struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;

	if (sampler->enabler.is_told_to_stop)
		return true;
	if (!options->names.app)
		return targets_have_ended(options);
	return app_follower_has_ended(&sampler->app) &&
	       (!options->pids.count || targets_have_ended(options));
}

struct error *sampler_stop(struct sampler *sampler)
{
	if (sampler_is_waiting(sampler))
		notes_add(sampler->options->notes, "the recording ended before %s started",
			  sampler->options->names.app);
	TRY(enabler_stop(&sampler->enabler));
	backend_stop(&sampler->backend);
	sampler->heap_coverage.is_ending = true;
	unsampled_measure(&sampler->unsampled, true);
	hotplug_explain(&sampler->attachment.hotplug, &sampler->online, sampler->options->notes);
	return attachment_switch_side_band(&sampler->attachment, false);
}

bool sampler_count_taken(const struct sampler *sampler, uint64_t *count)
{
	if (sampler->backend.bpf)
		*count = bpf_sampler_taken(sampler->backend.bpf);
	return sampler->backend.bpf;
}

const struct sampler_options *sampler_options_of(const struct sampler *sampler)
{
	return sampler->options;
}
