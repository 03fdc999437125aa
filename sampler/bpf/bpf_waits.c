#include "sampler/bpf/bpf_waits.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>

#include "core/clock.h"
#include "sampler/bpf/kernel_features.h"
#include "sampler/bpf/listed_sweep.h"

BPF_EMBED(switches);
BPF_EMBED(sleepers);
BPF_EMBED(offers);
BPF_EMBED(listed);

struct bpf_waits {
	struct bpf_sampler *sampler;
	const struct sampler_options *options;
	struct cgroup_names *cgroup_names;
	uint32_t trigger;
	uint32_t cpu_count;
	struct wait_features features;
	struct waits_config config;
	struct waits_control control;
	struct bpf_object *switches;
	struct bpf_object *sleepers;
	struct offers offers;
	struct listed_sweep listed; /* in the place of an iterator */
	VECTOR(struct bpf_link *) links;
	int kprobe_fd; /* for WAITS_KPROBE, until its link owns it; or -1 */
	int sweep_fd;  /* the iterator of the sweep that is under way, or -1 */
};

DEFINE_OWNED(struct bpf_link, bpf_link__destroy)

static enum waits_hook choose_hook(struct bpf_waits *waits)
{
	if (waits->features.has_resume_tracepoint)
		return WAITS_TRACEPOINT;
	waits->kprobe_fd = kprobes_open_switch();
	return waits->kprobe_fd >= 0 ? WAITS_KPROBE : WAITS_SWITCH;
}

static struct error *configure(struct bpf_waits *waits, const struct bpf_sampler_setup *setup,
			       const struct trigger_set *set)
{
	const struct resolved_trigger *wakers = trigger_set_find(set, TRIGGER_WAKERS);
	struct stat cgroup = { 0 };

	/* In the unified hierarchy a cgroup's id is its inode. */
	if (setup->filter == SAMPLER_FILTER_CGROUP && fstat(setup->cgroup->fd, &cgroup))
		return error_system(errno, "cannot identify the cgroup");
	waits->config = (struct waits_config){
		.min_ns = setup->options->min_wait_ns,
		.max_ns = setup->options->max_wait_ns,
		.interval_ns = trigger_set_find(set, TRIGGER_WAITS)->wait_interval_ns,
		.cgroup_id = cgroup.st_ino,
		.hook = choose_hook(waits),
		.records_wakers = wakers != NULL,
		.waker_trigger = wakers ? wakers->trigger.id : 0,
		.has_switch_state = waits->features.has_switch_state,
		/* With -C, a thread may leave another CPU unseen. */
		.lists_sleepers = !waits->features.has_iterators && !setup->options->cpus.count,
	};
	return NULL;
}

static bool is_needed(const struct waits_config *config, const char *program)
{
	if (strcmp(program, "enter_cpu") == 0)
		return config->hook == WAITS_SWITCH;
	if (strcmp(program, "finish_switch") == 0)
		return config->hook == WAITS_KPROBE;
	if (strcmp(program, "resume") == 0)
		return config->hook == WAITS_TRACEPOINT;
	if (strcmp(program, "unlist") == 0)
		return config->lists_sleepers;
	return strcmp(program, "wake") != 0 || config->records_wakers;
}

static struct error *load(struct bpf_waits *waits, struct bpf_image image,
			  struct bpf_object **object)
{
	const struct waits_config *config = &waits->config;
	struct bpf_program *program;
	struct bpf_map *stashes;

	TRY(bpf_sampler_open_object(waits->sampler, image, waits->trigger, object));
	bpf_object__for_each_program(program, *object)
		bpf_program__set_autoload(program, is_needed(config, bpf_program__name(program)));
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(*object, WAITS_CONFIG_SECTION),
				       config, sizeof(*config)))
		return error_system(errno, "cannot configure the BPF program");
	/* The other object shares the maps of the one that has the stashes. */
	stashes = bpf_object__find_map_by_name(*object, "stashes");
	if (stashes &&
	    (bpf_map__set_max_entries(bpf_object__find_map_by_name(*object, "waits_cpus"),
				      waits->cpu_count) ||
	     (!config->lists_sleepers &&
	      bpf_map__set_max_entries(bpf_object__find_map_by_name(*object, "asleep"), 1)) ||
	     (config->hook != WAITS_SWITCH && !config->records_wakers &&
	      bpf_map__set_max_entries(stashes, 1))))
		return error_system(errno, "cannot configure the BPF program");
	return bpf_object_load_chosen(*object);
}

static struct error *update(struct bpf_waits *waits, const char *map, uint32_t index,
			    const void *value)
{
	if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(waits->switches, map), &index,
				value, BPF_ANY))
		return error_system(errno, "cannot write to the BPF map %s", map);
	return NULL;
}

static struct error *exclude_cpus(struct bpf_waits *waits, const id_list *wanted)
{
	for (uint32_t cpu = 0; wanted->count && cpu < waits->cpu_count; cpu++)
		TRY(update(waits, "waits_cpus", cpu,
			   &(struct waits_cpu){ .is_excluded = !id_list_has(wanted, cpu) }));
	return NULL;
}

static struct bpf_image choose_sweep(const struct wait_features *features)
{
	if (!features->has_iterators)
		return BPF_IMAGE(listed);
	return features->reads_other_threads ? BPF_IMAGE(sleepers) : BPF_IMAGE(offers);
}

struct error *bpf_waits_new(struct bpf_sampler *sampler, const struct bpf_sampler_setup *setup,
			    const struct trigger_set *set, struct bpf_waits **result)
{
	const struct resolved_trigger *resolved = trigger_set_find(set, TRIGGER_WAITS);
	OWNED(bpf_waits_free) struct bpf_waits *waits = NULL;

	if (!resolved)
		return NULL;
	waits = malloc(sizeof(*waits));
	TRY_ALLOC(waits);
	*waits = (struct bpf_waits){
		.sampler = sampler,
		.options = setup->options,
		.cgroup_names = setup->cgroup_names,
		.trigger = resolved->trigger.id,
		.cpu_count = MAX(libbpf_num_possible_cpus(), (int)setup->cpu_limit),
		.features = kernel_features_for_waits(),
		.offers = { setup->options, setup->cgroup_names },
		.kprobe_fd = -1,
		.sweep_fd = -1,
	};
	TRY(configure(waits, setup, set));
	TRY(load(waits, BPF_IMAGE(switches), &waits->switches));
	TRY(load(waits, choose_sweep(&waits->features), &waits->sleepers));
	if (!waits->features.has_iterators)
		listed_sweep_init(&waits->listed, setup, waits->switches, waits->sleepers);
	waits->offers.waiters_fd = bpf_object__find_map_fd_by_name(waits->switches, "waiters");
	waits->offers.walked_fd = bpf_object__find_map_fd_by_name(waits->switches, WALKER_MAP_NAME);
	TRY(exclude_cpus(waits, &setup->options->cpus));
	*result = TAKE(waits);
	return NULL;
}

void bpf_waits_free(struct bpf_waits *waits)
{
	vector_for_each(link, &waits->links)
		bpf_link__destroy(*link);
	vector_deinit(&waits->links);
	offers_deinit(&waits->offers);
	listed_sweep_deinit(&waits->listed);
	close_cleanup(&waits->kprobe_fd);
	close_cleanup(&waits->sweep_fd);
	free(waits);
}

static struct bpf_link *attach_program(struct bpf_waits *waits, const char *name)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(waits->switches, name);
	struct bpf_link *link;

	if (bpf_program__type(program) != BPF_PROG_TYPE_KPROBE)
		return bpf_program__attach(program);
	link = bpf_program__attach_perf_event(program, waits->kprobe_fd);
	if (link)
		waits->kprobe_fd = -1;
	return link;
}

static struct error *attach(struct bpf_waits *waits)
{
	static const char *const order[] = { "leave_cpu",     "enter_cpu", "resume",
					     "finish_switch", "wake",	   "unlist" };

	TRY_ALLOC(vector_reserve(&waits->links, ARRAY_SIZE(order)));
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct bpf_link *link;

		if (!is_needed(&waits->config, order[i]))
			continue;
		link = attach_program(waits, order[i]);
		if (!link)
			return error_system(errno, "cannot attach the BPF program %s", order[i]);
		waits->links.items[waits->links.count++] = link;
	}
	return NULL;
}

bool bpf_waits_is_sweeping(const struct bpf_waits *waits)
{
	return waits->sweep_fd >= 0 || waits->listed.is_under_way;
}

static struct error *begin_pass(struct bpf_waits *waits, bool is_offering)
{
	OWNED(bpf_link__destroy) struct bpf_link *link = NULL;

	waits->control.is_offering = is_offering;
	waits->offers.input.size = 0;
	TRY(update(waits, WAITS_CONTROL_SECTION, 0, &waits->control));
	if (!waits->features.has_iterators)
		return listed_sweep_begin(&waits->listed, &waits->control, &waits->config);
	link = bpf_program__attach(
		bpf_object__find_program_by_name(waits->sleepers, "sweep_writer"));
	close_cleanup(&waits->sweep_fd);
	waits->sweep_fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	if (waits->sweep_fd < 0)
		return error_system(errno, "cannot look for threads that wait");
	return NULL;
}

static struct error *begin_sweep(struct bpf_waits *waits, enum waits_sweep sweep)
{
	waits->control.sweep = sweep;
	waits->control.split_ns =
		sweep == WAITS_SWEEP_SPLIT ? waits->options->split_wait_ns / 2 : 0;
	return begin_pass(waits, !waits->features.reads_other_threads);
}

/* The first sweep records no wait, so it needs no second pass. */
static struct error *take_offers(struct bpf_waits *waits, struct batch *early)
{
	bool is_done = false;

	TRY(offers_take(&waits->offers, waits->sweep_fd, early, &is_done));
	if (is_done && waits->control.sweep != WAITS_SWEEP_START)
		return begin_pass(waits, false);
	if (is_done)
		close_cleanup(&waits->sweep_fd);
	return NULL;
}

static struct error *step_through_list(struct bpf_waits *waits, struct batch *early)
{
	const bool is_offering = waits->control.is_offering;

	TRY(listed_sweep_step(&waits->listed, is_offering ? &waits->offers : NULL, early));
	return is_offering && !waits->listed.is_under_way ? begin_pass(waits, false) : NULL;
}

/* Unless it offers, the iterator writes nothing to its file, and a read fails where it pauses. */
struct error *bpf_waits_step(struct bpf_waits *waits, struct batch *early)
{
	char byte;

	if (!bpf_waits_is_sweeping(waits))
		return NULL;
	if (!waits->features.has_iterators)
		return step_through_list(waits, early);
	if (waits->control.is_offering)
		return take_offers(waits, early);
	if (read(waits->sweep_fd, &byte, sizeof(byte)) < 0)
		return errno == EAGAIN || errno == EINTR
			       ? NULL
			       : error_system(errno, "cannot look for threads that wait");
	close_cleanup(&waits->sweep_fd);
	return NULL;
}

/* A split need not be finished: the last sweep records all that it would. */
static struct error *finish_sweep(struct bpf_waits *waits, struct batch *early)
{
	while (bpf_waits_is_sweeping(waits) && waits->control.sweep != WAITS_SWEEP_SPLIT) {
		struct drain_round round = { clock_ns(CLOCK_MONOTONIC), early, early };

		TRY(bpf_sampler_drain(waits->sampler, &round));
		TRY(bpf_waits_step(waits, early));
	}
	return NULL;
}

struct error *bpf_waits_switch(struct bpf_waits *waits, bool is_on, struct batch *early)
{
	TRY(finish_sweep(waits, early));
	if (!waits->links.count)
		TRY(attach(waits));
	if (is_on)
		waits->control.since_ns = clock_ns(CLOCK_MONOTONIC);
	waits->control.until_ns = is_on ? UINT64_MAX : clock_ns(CLOCK_MONOTONIC);
	TRY(begin_sweep(waits, is_on ? WAITS_SWEEP_START : WAITS_SWEEP_END));
	return bpf_waits_step(waits, early);
}

struct error *bpf_waits_split(struct bpf_waits *waits)
{
	if (waits->control.until_ns != UINT64_MAX || bpf_waits_is_sweeping(waits))
		return NULL;
	return begin_sweep(waits, WAITS_SWEEP_SPLIT);
}

static struct error *add_overflow(struct bpf_waits *waits, const struct waits_overflow *entry,
				  struct drain_round *round)
{
	const struct event event = {
		.type = EVENT_SAMPLE,
		.pid = entry->pid,
		.tid = entry->note.tid,
		.time_ns = entry->time_ns,
		.sample = {
			.trigger = waits->trigger,
			.cpu = entry->cpu,
			.period = entry->period,
			.comm = entry->comm,
			.cgroup = cgroup_names_find(waits->cgroup_names, entry->cgroup_id,
						    entry->note.tid),
			.payload = (const uint8_t *)&entry->note,
			.payload_size = sizeof(entry->note),
		},
	};

	return drain_round_add(round, &event);
}

struct error *bpf_waits_drain(struct bpf_waits *waits, struct drain_round *round)
{
	int fd = bpf_object__find_map_fd_by_name(waits->switches, "waits_overflow");
	struct waits_overflow entry;

	for (size_t i = 0; i < WAITS_MAX_OVERFLOW; i++) {
		if (bpf_map_lookup_and_delete_elem(fd, NULL, &entry))
			return errno == ENOENT ? NULL
					       : error_system(errno, "cannot read the waits");
		TRY(add_overflow(waits, &entry, round));
	}
	return NULL;
}
