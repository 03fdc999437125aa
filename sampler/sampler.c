#include "sampler/sampler.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/utsname.h>

#include "core/clock.h"
#include "sampler/bpf_sampler.h"
#include "sampler/perf_group.h"
#include "sampler/proc.h"
#include "sampler/targets.h"
#include "sampler/triggers.h"

#define SIDE_RING_BYTES (256 * KIB)
#define MAX_ATTACH_TRIES 8

struct sampler {
	const struct sampler_options *options;
	struct utsname system;
	struct trigger trigger;
	id_list cpus;
	struct targets targets;

	int epoll_fd;
	struct bpf_sampler *bpf;
	VECTOR(struct perf_ring) rings;
	struct perf_group side_band;
	struct perf_group sampling;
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

static struct error *open_rings(struct sampler *sampler)
{
	sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll_fd < 0)
		return error_system(errno, "cannot watch the rings");
	TRY(bpf_sampler_load(sampler->options, sampler->cpus.count, &sampler->bpf));
	TRY(watch(sampler, bpf_sampler_ring_fd(sampler->bpf)));
	TRY_ALLOC(vector_reserve(&sampler->rings, sampler->cpus.count));
	vector_for_each(cpu, &sampler->cpus) {
		struct perf_ring *ring = &sampler->rings.items[sampler->rings.count++];

		TRY(perf_ring_init(ring, *cpu, SIDE_RING_BYTES));
		TRY(watch(sampler, ring->fd));
	}
	return NULL;
}

static void define_groups(struct sampler *sampler)
{
	struct perf_event_attr side = perf_ring_attr(), sampling = triggers_attr(&sampler->trigger);

	/* Not build_id: older kernels leak it into the records of a perf that runs meanwhile. */
	side.mmap = side.mmap2 = side.comm = side.comm_exec = side.task = true;
	side.exclude_kernel = true;
	side.inherit = sampling.inherit = sampler->options->inherit;
	side.enable_on_exec = sampling.enable_on_exec = sampler->options->command_pid != 0;
	sampler->side_band = (struct perf_group){ .attr = side, .program_fd = -1 };
	sampler->sampling = (struct perf_group){
		.attr = sampling,
		.program_fd = bpf_sampler_program_fd(sampler->bpf),
	};
}

static struct error *open_groups(struct sampler *sampler)
{
	perf_group_close(&sampler->side_band);
	perf_group_close(&sampler->sampling);
	map_for_each(thread, &sampler->targets.threads) {
		vector_for_each(ring, &sampler->rings) {
			TRY(perf_group_open(&sampler->side_band, thread->key, ring));
			TRY(perf_group_open(&sampler->sampling, thread->key, ring));
		}
	}
	return NULL;
}

/*
 * A thread that starts while the events are being opened may have inherited them or not: opening
 * them for it might count it twice. So all begins again, until no thread has come meanwhile.
 */
static struct error *attach(struct sampler *sampler)
{
	for (unsigned tries = 0; tries < MAX_ATTACH_TRIES; tries++) {
		CLEANUP(targets_deinit) struct targets now = { 0 };

		targets_deinit(&sampler->targets);
		TRY(targets_list(&sampler->targets, sampler->options));
		TRY(open_groups(sampler));
		TRY(targets_list(&now, sampler->options));
		if (targets_include(&sampler->targets, &now))
			return NULL;
	}
	notes_add(sampler->options->notes,
		  "threads kept starting while dwprof attached, and a few may be missed");
	return NULL;
}

static struct error *announce(struct sampler *sampler, uint64_t time_ns)
{
	const struct event header = {
		.type = EVENT_HEADER,
		.time_ns = time_ns,
		.header = {
			.format = "",
			.arch = ARCH_HOST,
			.recorder = "dwprof " DWPROF_VERSION,
			.backend = "bpf",
			.hostname = sampler->system.nodename,
			.kernel_release = sampler->system.release,
			.command_line = sampler->options->command_line,
			.wall_time_ns = clock_ns(CLOCK_REALTIME),
			.cpu_count = sampler->cpus.count,
			.stack_bytes = sampler->options->stack_bytes,
			.pointer_auth_mask = arch_host_pointer_auth_mask(),
		},
	};
	const struct event trigger = { .type = EVENT_TRIGGER,
				       .time_ns = time_ns,
				       .trigger = sampler->trigger };

	TRY(batch_add(&sampler->early, &header));
	return batch_add(&sampler->early, &trigger);
}

/* Changes are followed from before /proc is read, so that none falls between the two. */
static struct error *begin(struct sampler *sampler)
{
	uint64_t time_ns = clock_ns(CLOCK_MONOTONIC);

	TRY(announce(sampler, time_ns));
	if (sampler->options->command_pid)
		return NULL;
	TRY(perf_group_enable(&sampler->side_band));
	vector_for_each(pid, &sampler->targets.pids)
		TRY(proc_describe(*pid, time_ns, &sampler->early));
	return perf_group_enable(&sampler->sampling);
}

struct error *sampler_start(const struct sampler_options *options, struct sampler **result)
{
	OWNED(sampler_free) struct sampler *sampler = malloc(sizeof(*sampler));

	TRY_ALLOC(sampler);
	*sampler = (struct sampler){ .options = options, .epoll_fd = -1 };
	uname(&sampler->system);
	TRY(targets_check(options));
	TRY(proc_list_online_cpus(&sampler->cpus));
	TRY(open_rings(sampler));
	sampler->trigger = triggers_default(options, &sampler->cpus);
	define_groups(sampler);
	TRY(attach(sampler));
	TRY(begin(sampler));
	*result = TAKE(sampler);
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	perf_group_close(&sampler->sampling);
	perf_group_close(&sampler->side_band);
	vector_for_each(ring, &sampler->rings)
		perf_ring_deinit(ring);
	vector_deinit(&sampler->rings);
	bpf_sampler_free_cleanup(&sampler->bpf);
	close_cleanup(&sampler->epoll_fd);
	batch_deinit(&sampler->early);
	targets_deinit(&sampler->targets);
	vector_deinit(&sampler->cpus);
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

struct error *sampler_drain(struct sampler *sampler, struct batch *batch, uint64_t *now_ns)
{
	struct harvest harvest = { .ripe = batch, .early = &sampler->early };
	struct batch empty = *batch;

	*batch = sampler->early;
	sampler->early = empty;
	forget_wakeups(sampler);
	harvest.horizon_ns = *now_ns = clock_ns(CLOCK_MONOTONIC);
	vector_for_each(ring, &sampler->rings)
		TRY(perf_ring_drain(ring, &harvest));
	TRY(bpf_sampler_drain(sampler->bpf, &harvest));
	batch_sort(batch);
	return NULL;
}

bool sampler_is_done(const struct sampler *sampler)
{
	return targets_have_ended(sampler->options);
}

void sampler_stop(struct sampler *sampler)
{
	perf_group_disable(&sampler->sampling);
	perf_group_disable(&sampler->side_band);
}
