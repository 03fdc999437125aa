#include "sampler/sampler.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "core/clock.h"
#include "modules/running_kernel.h"
#include "sampler/access.h"
#include "sampler/attachment.h"
#include "sampler/command.h"
#include "sampler/cpus.h"
#include "sampler/proc.h"
#include "sampler/wait_joiner.h"

struct sampler {
	const struct sampler_options *options;
	struct utsname system;
	id_list online;
	struct fitting fitting;
	struct backend backend;
	struct attachment attachment;
	struct cgroup_names cgroup_names;
	struct wait_joiner joiner;
	uint64_t swept_ns; /* when the waits that were under way were last recorded */
	bool is_stopped;

	int epoll_fd;
	int delay_fd;	    /* a timer, until the triggers have been enabled; or -1 */
	struct batch early; /* what belongs in the next batch */
};

/* Edge-triggered, since the BPF ring polls as readable whenever it is not empty. */
static struct error *watch(struct sampler *sampler, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return error_system(errno, "cannot watch a ring");
	return NULL;
}

static struct error *watch_rings(struct sampler *sampler)
{
	CLEANUP(vector_deinit) id_list fds = { 0 };

	sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll_fd < 0)
		return error_system(errno, "cannot watch the rings");
	TRY(backend_list_rings(&sampler->backend, &fds));
	vector_for_each(fd, &fds)
		TRY(watch(sampler, (int)*fd));
	return NULL;
}

static struct error *choose_backend(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	const struct bpf_sampler_setup setup = {
		.options = options,
		.cpu_limit = cpus_limit(&sampler->online),
		.filter = sampler->attachment.filter,
		.filters_events = sampler->attachment.shares_triggers,
		.cgroup_fd = sampler->attachment.cgroup.fd,
		.cgroup_names = &sampler->cgroup_names,
	};

	TRY(access_check());
	TRY(fitting_init(&sampler->fitting, options,
			 options->cpus.count ? &options->cpus : &sampler->online,
			 &sampler->attachment.targets.pids));
	return backend_init(&sampler->backend, &setup, &sampler->fitting, &sampler->online);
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
			.backend = backend_name(backend),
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
	vector_for_each(fitted, &sampler->fitting.triggers) {
		struct event trigger = { .type = EVENT_TRIGGER,
					 .time_ns = time_ns,
					 .trigger = fitted->trigger };

		trigger.trigger.shows_cpu = perf_would_keep_cpu(sampler->options, &fitted->trigger);
		if (!backend->bpf && fitted->probe && fitted->probe->kernel_format)
			trigger.trigger.format = fitted->probe->kernel_format;
		TRY(batch_add(&sampler->early, &trigger));
	}
	return batch_add(&sampler->early, &kernel);
}

/* A command has no hits or waits before its exec lets it through the filter. */
static struct error *start_programs(struct sampler *sampler)
{
	struct bpf_waits *waits = sampler->backend.waits;

	sampler->swept_ns = clock_ns(CLOCK_MONOTONIC);
	TRY(bpf_probes_enable(&sampler->backend.probes));
	if (!waits)
		return NULL;
	TRY(bpf_waits_start(waits));
	if (sampler->options->command_pid && !sampler->options->delay_ns)
		return NULL;
	return bpf_waits_sweep(waits, WAITS_SWEEP_START, &sampler->early);
}

static struct error *enable_triggers(struct sampler *sampler)
{
	vector_for_each(group, &sampler->backend.triggers)
		TRY(perf_group_enable(group));
	return start_programs(sampler);
}

static struct error *start_delay(struct sampler *sampler)
{
	uint64_t delay_ns = sampler->options->delay_ns;
	const struct itimerspec when = { .it_value = { (time_t)(delay_ns / NS_PER_S),
						       (long)(delay_ns % NS_PER_S) } };

	sampler->delay_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (sampler->delay_fd < 0 || timerfd_settime(sampler->delay_fd, 0, &when, NULL))
		return error_system(errno, "cannot set a timer for the delay");
	return watch(sampler, sampler->delay_fd);
}

static struct error *end_delay_if_due(struct sampler *sampler)
{
	uint64_t expiries;

	if (sampler->delay_fd < 0 || read(sampler->delay_fd, &expiries, sizeof(expiries)) < 0)
		return NULL;
	close_cleanup(&sampler->delay_fd);
	return enable_triggers(sampler);
}

/* Changes are followed from before /proc is read, so that none falls between the two. */
static struct error *describe_targets(struct sampler *sampler, uint64_t time_ns)
{
	struct attachment *attachment = &sampler->attachment;

	TRY(perf_group_enable(&attachment->side_band.events));
	TRY(attachment_refresh(attachment));
	vector_for_each(pid, &attachment->targets.pids)
		TRY(proc_describe(*pid, time_ns, &sampler->early));
	return NULL;
}

static struct error *begin(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	uint64_t time_ns = clock_ns(CLOCK_MONOTONIC);

	TRY(announce(sampler, time_ns));
	if (!options->command_pid)
		TRY(describe_targets(sampler, time_ns));
	if (options->delay_ns)
		return start_delay(sampler);
	return options->command_pid ? start_programs(sampler) : enable_triggers(sampler);
}

struct error *sampler_start(const struct sampler_options *options, struct sampler **result)
{
	OWNED(sampler_free) struct sampler *sampler = malloc(sizeof(*sampler));

	TRY_ALLOC(sampler);
	*sampler = (struct sampler){ .options = options, .epoll_fd = -1, .delay_fd = -1 };
	uname(&sampler->system);
	cgroup_names_init(&sampler->cgroup_names);
	TRY(proc_list_online_cpus(&sampler->online));
	TRY(cpus_check(&options->cpus, &sampler->online));
	TRY(attachment_init(&sampler->attachment, options, &sampler->online));
	TRY(choose_backend(sampler));
	wait_joiner_init(&sampler->joiner, options, &sampler->fitting);
	TRY(watch_rings(sampler));
	TRY(attachment_open(&sampler->attachment, &sampler->backend));
	TRY(bpf_probes_attach(&sampler->backend.probes, &sampler->attachment.targets.pids));
	TRY(begin(sampler));
	backend_explain(&sampler->backend, options, &sampler->fitting);
	if (options->command)
		command_explain(options->command, options->notes);
	*result = TAKE(sampler);
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	attachment_deinit(&sampler->attachment);
	backend_deinit(&sampler->backend);
	wait_joiner_deinit(&sampler->joiner);
	fitting_deinit(&sampler->fitting);
	cgroup_names_deinit(&sampler->cgroup_names);
	close_cleanup(&sampler->delay_fd);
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

	if (!sampler->is_stopped && (!interval_ns || now_ns < sampler->swept_ns + interval_ns))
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
				 sampler->is_stopped ? 0 : sampler->options->split_wait_ns / 2);
}

struct error *sampler_drain(struct sampler *sampler, struct batch *batch, uint64_t *now_ns)
{
	bool sweeps = is_sweep_due(sampler);
	struct harvest harvest;

	forget_wakeups(sampler);
	TRY(end_delay_if_due(sampler));
	if (sweeps && sampler->backend.waits)
		TRY(bpf_waits_sweep(sampler->backend.waits,
				    sampler->is_stopped ? WAITS_SWEEP_END : WAITS_SWEEP_SPLIT,
				    &sampler->early));
	harvest = harvest_begin(batch, &sampler->early);
	*now_ns = harvest.horizon_ns;
	TRY(side_band_drain(&sampler->attachment.side_band, &sampler->backend.side_rings,
			    &harvest));
	TRY(backend_drain(&sampler->backend, &harvest));
	batch_sort(batch);
	wait_joiner_hide_strangers(&sampler->joiner, batch);
	TRY(members_filter(&sampler->attachment.members, batch));
	TRY(join_waits(sampler, batch, *now_ns, sweeps));
	if (sampler->backend.bpf && sampler->cgroup_names.mount)
		return NULL;
	return cgroup_names_fill(&sampler->cgroup_names, batch);
}

const char *sampler_set_interpreter(const struct sampler *sampler, uint32_t pid,
				    const struct dwprof_interpreter *interpreter)
{
	if (!sampler->backend.bpf)
		return "they need the BPF backend";
	if (!sampler->options->stack_bytes)
		return "they need --call-graph dwarf";
	if (!bpf_sampler_set_interpreter(sampler->backend.bpf, pid, interpreter))
		return "too many processes have an interpreter, so some lack them";
	return NULL;
}

bool sampler_is_done(const struct sampler *sampler)
{
	return targets_have_ended(sampler->options);
}

void sampler_stop(struct sampler *sampler)
{
	sampler->is_stopped = true;
	close_cleanup(&sampler->delay_fd);
	backend_stop(&sampler->backend);
	perf_group_disable(&sampler->attachment.side_band.events);
	hotplug_explain(&sampler->attachment.hotplug, &sampler->online, sampler->options->notes);
}

bool sampler_count_taken(const struct sampler *sampler, uint64_t *count)
{
	if (sampler->backend.bpf)
		*count = bpf_sampler_taken(sampler->backend.bpf);
	return sampler->backend.bpf;
}

uint32_t sampler_command_pid(const struct sampler *sampler)
{
	return sampler->options->command_pid;
}
