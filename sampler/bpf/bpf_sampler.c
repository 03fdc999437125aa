#include "sampler/bpf/bpf_sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "core/text.h"
#include "sampler/bpf/bpf_record.h"
#include "sampler/bpf/bpf_rings.h"
#include "sampler/bpf/deep_stacks.h"
#include "sampler/bpf/generated_regions.h"
#include "sampler/bpf/walked_map.h"
#include "sampler/targets/proc.h"
#include "sampler/targets/targets.h"

#define MAX_WANTED 65536
#define SPARE_JOBS_FOR_WAITS 4
#define SPARE_JOBS_FOR_PROBES 48

/* A sample is stamped before it takes its place, so the ring is in order only to within this. */
#define RING_DISORDER_NS NS_PER_MS

BPF_EMBED(sampler);

static const struct sampler_clock no_clock;

struct bpf_sampler {
	struct bpf_sampler_setup setup;
	struct bpf_objects objects;
	VECTOR(struct bpf_link *) links;
	struct bpf_rings *rings;
	bool has_excerpts[TRIGGER_MAX_COUNT]; /* as the payload of its samples */
	struct deep_stacks deep_stacks;
	const volatile struct sampler_counters *counters; /* mapped */
	struct sampler_counters reported;
	uint64_t reported_stalls;
	uint64_t steal_before_ns;

	/* Of maps that the first object owns. Another thread uses them. */
	struct walked_map walked;
	int generated_fd;

	/* While draining. */
	struct drain_round *round;
	struct error *error;
};

static int map_fd(const struct bpf_sampler *sampler, const char *name)
{
	return bpf_objects_map_fd(&sampler->objects, name);
}

static bool has_wanted_list(const struct bpf_sampler *sampler)
{
	return sampler->setup.filter == SAMPLER_FILTER_PROCESSES ||
	       sampler->setup.filter == SAMPLER_FILTER_THREADS;
}

_Static_assert(sizeof(struct generated_excerpt) == sizeof(struct code_excerpt), "they are one");

static void take_excerpts(struct sample *sample)
{
	sample->excerpts = (const struct code_excerpt *)TAKE(sample->payload);
	sample->excerpt_count = sample->payload_size / sizeof(*sample->excerpts);
	sample->payload_size = 0;
}

static struct error *add_sample(struct bpf_sampler *sampler, struct bpf_sample *sample)
{
	struct event *event = &sample->event;

	bpf_rings_expect(sampler->rings,
			 MIN(sample->snapshot.live_bytes, sampler->setup.options->stack_bytes));
	if (sampler->has_excerpts[event->sample.trigger])
		take_excerpts(&event->sample);
	event->sample.cgroup =
		cgroup_names_find(sampler->setup.cgroup_names, sample->cgroup_id, event->tid);
	TRY(deep_stacks_share(&sampler->deep_stacks, event, &sample->snapshot,
			      &sampler->round->ready->page_bytes));
	return drain_round_add(sampler->round, event);
}

/* A negative result makes libbpf stop, after this record. */
static int take_record(void *context, void *bytes, size_t size)
{
	struct bpf_sampler *sampler = context;
	struct bpf_sample sample;

	if (sampler->error)
		return -1;
	sampler->error = bpf_record_decode(bytes, size, &sample) ?: add_sample(sampler, &sample);
	if (sampler->error || sample.event.time_ns > sampler->round->horizon_ns + RING_DISORDER_NS)
		return -1;
	return 0;
}

/*
 * Programs on perf events never interrupt one another, but those for waits do. And one on a uprobe
 * may be preempted.
 */
static uint32_t count_jobs(const struct bpf_sampler_setup *setup)
{
	uint32_t count = setup->cpu_limit;

	if (trigger_plans_have(&setup->options->triggers, TRIGGER_WAITS))
		count += setup->cpu_limit + SPARE_JOBS_FOR_WAITS;
	vector_for_each(plan, &setup->options->triggers) {
		if (plan->probe)
			return count + SPARE_JOBS_FOR_PROBES;
	}
	return count;
}

struct error *bpf_sampler_open_object(struct bpf_sampler *sampler, struct bpf_image image,
				      uint32_t trigger, struct bpf_object **object)
{
	const struct sampler_options *options = sampler->setup.options;
	const struct sampler_config config = {
		.pid_namespace = targets_pid_namespace(),
		.stack_bytes = options->stack_bytes,
		.open_stack_bytes = options->open_stack_bytes,
		.max_depth = options->max_stack,
		.wakeup_bytes = bpf_rings_first_bytes(options, sampler->setup.cpu_limit) / 4,
		.cpus_per_ring = BPF_RINGS_CPUS_PER_RING,
		.ring_count = bpf_rings_count(sampler->setup.cpu_limit),
		.job_count = count_jobs(&sampler->setup),
		.filter = sampler->setup.filter,
		.command_pid = options->command_pid,
		.trigger = trigger,
	};

	TRY(bpf_objects_open(&sampler->objects, image, object));
	if (bpf_map__set_initial_value(
		    bpf_object__find_map_by_name(*object, SAMPLER_CONFIG_SECTION), &config,
		    sizeof(config)))
		return error_system(errno, "cannot configure the BPF program");
	/* Later objects share these maps. */
	if (sampler->objects.opened.count == 1 &&
	    (bpf_map__set_max_entries(bpf_object__find_map_by_name(*object, "rings"),
				      config.ring_count) ||
	     bpf_map__set_max_entries(bpf_object__find_map_by_name(*object, "dwprof_jobs"),
				      config.job_count) ||
	     bpf_map__set_max_entries(bpf_object__find_map_by_name(*object, "wanted"),
				      has_wanted_list(sampler) ? MAX_WANTED : 1)))
		return error_system(errno, "cannot configure the BPF program");
	return NULL;
}

/* Loads a copy of the object with only the programs whose names begin with @prefix, if any. */
static struct error *load_object(struct bpf_sampler *sampler, const char *prefix, uint32_t trigger,
				 const struct sampler_clock *clock, struct bpf_object **object)
{
	struct bpf_program *program;

	TRY(bpf_sampler_open_object(sampler, BPF_IMAGE(sampler), trigger, object));
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(*object, SAMPLER_CLOCK_SECTION),
				       clock, sizeof(*clock)))
		return error_system(errno, "cannot configure the BPF program");
	bpf_object__for_each_program(program, *object)
		bpf_program__set_autoload(
			program, prefix && text_starts_with(bpf_program__name(program), prefix));
	return bpf_object_load_chosen(*object);
}

struct error *bpf_sampler_load(struct bpf_sampler *sampler, uint32_t trigger,
			       const struct sampler_clock *clock, int *fd)
{
	struct bpf_object *object = NULL;

	TRY(load_object(sampler, "take_sample", trigger, clock, &object));
	sampler->has_excerpts[trigger] = true;
	*fd = bpf_program__fd(bpf_object__find_program_by_name(object, "take_sample"));
	return NULL;
}

static struct error *attach_loaded(struct bpf_sampler *sampler, struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		struct bpf_link *link;

		if (!bpf_program__autoload(program))
			continue;
		TRY_ALLOC(vector_reserve(&sampler->links, sampler->links.count + 1));
		link = bpf_program__attach(program);
		if (!link)
			return error_system(errno, "cannot attach the BPF program %s",
					    bpf_program__name(program));
		sampler->links.items[sampler->links.count++] = link;
	}
	return NULL;
}

static struct error *map_counters(struct bpf_sampler *sampler)
{
	void *mapping = mmap(NULL, sizeof(*sampler->counters), PROT_READ, MAP_SHARED,
			     map_fd(sampler, SAMPLER_COUNTERS_SECTION), 0);

	if (mapping == MAP_FAILED)
		return error_system(errno, "cannot map the BPF program's counters");
	sampler->counters = mapping;
	return NULL;
}

struct error *bpf_sampler_new(const struct bpf_sampler_setup *setup, struct bpf_sampler **result)
{
	OWNED(bpf_sampler_free) struct bpf_sampler *sampler = malloc(sizeof(*sampler));
	struct bpf_object *object = NULL;
	const uint32_t key = 0;

	TRY_ALLOC(sampler);
	*sampler = (struct bpf_sampler){ .setup = *setup,
					 .steal_before_ns = proc_steal_ns(),
					 .objects = { setup->options->notes } };
	if (setup->options->stack_bytes)
		sampler->objects.walkers = setup->options->walkers;
	TRY(load_object(sampler, has_wanted_list(sampler) ? "follow_" : NULL, 0, &no_clock,
			&object));
	TRY(bpf_rings_new(setup->options, setup->cpu_limit, map_fd(sampler, "rings"), take_record,
			  sampler, &sampler->rings));
	TRY(map_counters(sampler));
	sampler->walked.fd = map_fd(sampler, WALKER_MAP_NAME);
	sampler->generated_fd = map_fd(sampler, "generated");
	if (setup->filter == SAMPLER_FILTER_CGROUP &&
	    bpf_map_update_elem(map_fd(sampler, "wanted_cgroup"), &key, &setup->cgroup->fd,
				BPF_ANY))
		return error_system(errno, "cannot give the cgroup to the BPF program");
	TRY(attach_loaded(sampler, object));
	*result = TAKE(sampler);
	return NULL;
}

void bpf_sampler_free(struct bpf_sampler *sampler)
{
	vector_for_each(link, &sampler->links)
		bpf_link__destroy(*link);
	bpf_rings_free_cleanup(&sampler->rings);
	if (sampler->counters)
		munmap((void *)sampler->counters, sizeof(*sampler->counters));
	deep_stacks_deinit(&sampler->deep_stacks);
	bpf_objects_deinit(&sampler->objects);
	vector_deinit(&sampler->links);
	free(sampler);
}

struct error *bpf_sampler_check(void)
{
	const struct sampler_options options = {
		.stack_bytes = SAMPLER_DEFAULT_STACK_BYTES,
		.open_stack_bytes = SAMPLER_DEFAULT_OPEN_STACK_BYTES,
	};
	const struct bpf_sampler_setup setup = { .options = &options, .cpu_limit = 1 };
	OWNED(bpf_sampler_free) struct bpf_sampler *sampler = NULL;
	struct error *error = bpf_sampler_new(&setup, &sampler);
	int fd;

	return sampler ? bpf_sampler_load(sampler, 0, &no_clock, &fd) : error;
}

struct error *bpf_sampler_admit(struct bpf_sampler *sampler, uint32_t id)
{
	const uint8_t yes = 1;

	if (!bpf_map_update_elem(map_fd(sampler, "wanted"), &id, &yes, BPF_ANY))
		return NULL;
	if (errno == E2BIG)
		return error_new(E2BIG, "there are over %d targets: use -G or -a", MAX_WANTED);
	return error_system(errno, "cannot give a target to the BPF program");
}

void bpf_sampler_dismiss(struct bpf_sampler *sampler, uint32_t id)
{
	bpf_map_delete_elem(map_fd(sampler, "wanted"), &id);
}

bool bpf_sampler_is_admitted(const struct bpf_sampler *sampler, uint32_t id)
{
	uint8_t yes;

	return bpf_map_lookup_elem(map_fd(sampler, "wanted"), &id, &yes) == 0;
}

bool bpf_sampler_walk(struct bpf_sampler *sampler, uint32_t pid,
		      const struct walker_description *description)
{
	bpf_objects_add_walker(&sampler->objects, description->number);
	return walked_map_put(&sampler->walked, pid, description);
}

/* The map has room for any process, since it drops the one that was sampled longest ago. */
static void add_generated(const struct bpf_sampler *sampler, const struct event *event)
{
	const struct generated_region added = { event->mapping.start, event->mapping.end };
	struct generated_regions regions = { 0 };

	bpf_map_lookup_elem(sampler->generated_fd, &event->pid, &regions);
	if (generated_regions_add(&regions, added))
		bpf_map_update_elem(sampler->generated_fd, &event->pid, &regions, BPF_ANY);
}

void bpf_sampler_follow(struct bpf_sampler *sampler, const struct event *event)
{
	if (event->type == EVENT_MAPPING && event->mapping.kind == FRAME_JIT)
		add_generated(sampler, event);
	if (event->type == EVENT_FORK && event->pid != event->fork.parent_pid)
		walked_map_inherit(&sampler->walked, event->pid, event->fork.parent_pid);
	if (event->type == EVENT_EXEC)
		walked_map_drop(&sampler->walked, event->pid, 0);
}

int bpf_sampler_fd(const struct bpf_sampler *sampler)
{
	return bpf_rings_fd(sampler->rings);
}

/* No sample was due while a hypervisor had the CPU, since that is not the target's time. */
static uint64_t count_new_stalls(struct bpf_sampler *sampler,
				 const struct sampler_counters *counters)
{
	uint64_t own_ns, count;

	if (!counters->stalled_ticks || counters->stalled_ns == sampler->reported.stalled_ns)
		return 0;
	own_ns = excess(counters->stalled_ns, proc_steal_since(sampler->steal_before_ns));
	count = excess(own_ns / MAX(counters->stalled_ns / counters->stalled_ticks, 1),
		       sampler->reported_stalls);
	sampler->reported_stalls += count;
	return count;
}

static struct error *report_losses(struct bpf_sampler *sampler, struct drain_round *round)
{
	const struct sampler_counters counters = *sampler->counters;

	TRY(drain_round_add_loss(round, LOSS_SAMPLES,
				 counters.lost_samples - sampler->reported.lost_samples +
					 counters.skipped_ticks - sampler->reported.skipped_ticks));
	TRY(drain_round_add_loss(round, LOSS_MISSED_TICKS, count_new_stalls(sampler, &counters)));
	TRY(drain_round_add_loss(round, LOSS_STACK_BYTES,
				 counters.shortened_copies - sampler->reported.shortened_copies));
	if (counters.unfollowed_processes && !sampler->reported.unfollowed_processes)
		notes_add(sampler->setup.options->notes,
			  "over %d targets are alive, and new ones are not sampled: use -G or -a",
			  MAX_WANTED);
	sampler->reported = counters;
	return NULL;
}

struct error *bpf_sampler_drain(struct bpf_sampler *sampler, struct drain_round *round)
{
	sampler->round = round;
	bpf_rings_drain(sampler->rings);
	TRY(TAKE(sampler->error));
	deep_stacks_expire(&sampler->deep_stacks, round->horizon_ns);
	return report_losses(sampler, round);
}

uint64_t bpf_sampler_taken(const struct bpf_sampler *sampler)
{
	return sampler->reported.taken_samples;
}
