#include "sampler/probes/bpf_probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "sampler/bpf/kernel_features.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/probes/site_stub.h"

#define MAX_CLOSERS 64
#define COUNT_INTERVAL_NS (100 * NS_PER_MS)

BPF_EMBED(probes);

static struct bpf_program *program_for(struct bpf_object *object, enum probe_kind kind)
{
	static const char *const names[] = {
		[PROBE_TRACEPOINT] = "take_tracepoint", [PROBE_KPROBE] = "take_kprobe",
		[PROBE_UPROBE] = "take_uprobe",		[PROBE_USDT] = "take_uprobe",
		[PROBE_DURATION] = "take_duration",	[PROBE_HEAP] = "take_block",
	};

	return bpf_object__find_program_by_name(object, names[kind]);
}

/* Only the programs that are asked for are loaded. */
static struct error *load(struct bpf_probes *probes, struct bpf_object *object)
{
	struct bpf_map *sites = bpf_object__find_map_by_name(object, "probe_sites");
	struct bpf_map *cpus = bpf_object__find_map_by_name(object, "probe_cpus");
	const struct sampler_options *options = probes->options;
	const struct probe_config config = { probes->has_cookies, options->min_wait_ns,
					     options->max_wait_ns, options->heap.intervals };
	struct bpf_program *program;
	uint32_t site_count = 0;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	vector_for_each(probe, &probes->trigger_set->probes) {
		if (probe->is_dynamic)
			return error_new(EOPNOTSUPP,
					 "BPF cannot read '%s', which is another tool's probe",
					 probe->name);
		bpf_program__set_autoload(program_for(object, probe->kind), true);
		site_count += probe->places.count;
	}
	if (bpf_map__set_max_entries(sites, site_count) ||
	    bpf_map__set_max_entries(cpus, probes->cpu_limit) ||
	    !bpf_calls_size_maps(object, &probes->trigger_set->probes, options->ring_bytes) ||
	    bpf_map__set_initial_value(bpf_object__find_map_by_name(object, PROBE_CONFIG_SECTION),
				       &config, sizeof(config)))
		return error_system(errno, "cannot configure the BPF program");
	TRY(bpf_object_load_chosen(object));
	probes->object = object;
	return bpf_calls_init(&probes->calls, object, &probes->trigger_set->probes);
}

static struct error *describe_sites(int map_fd, const struct resolved_trigger *resolved,
				    uint32_t *key)
{
	const struct trigger *trigger = &resolved->trigger;
	uint32_t first = *key;

	vector_for_each(place, &resolved->probe->places) {
		struct probe_site site = place->site;

		site.trigger = trigger->id;
		site.first_site = first;
		site.period = trigger->period;
		site.window_ns = trigger->frequency_hz ? NS_PER_S / trigger->frequency_hz : 0;
		if (bpf_map_update_elem(map_fd, key, &site, BPF_ANY))
			return error_system(errno, "cannot describe '%s' to BPF", trigger->name);
		++*key;
	}
	return NULL;
}

struct error *bpf_probes_load(struct bpf_probes *probes, struct bpf_sampler *sampler,
			      const struct bpf_sampler_setup *setup, const struct trigger_set *set)
{
	struct bpf_object *object = NULL;
	uint32_t key = 0;

	if (!set->probes.count)
		return NULL;
	*probes = (struct bpf_probes){ set, setup->options, setup->cpu_limit,
				       kernel_features_has_cookies() };
	TRY(bpf_sampler_open_object(sampler, BPF_IMAGE(probes), 0, &object));
	TRY(load(probes, object));
	iterators_locate(&set->probes);
	vector_for_each(resolved, &set->triggers) {
		if (resolved->probe)
			TRY(describe_sites(bpf_object__find_map_fd_by_name(object, "probe_sites"),
					   resolved, &key));
	}
	return NULL;
}

/* Opens the event that @attr describes, and puts the program on it. */
static struct error *attach(struct bpf_probes *probes, const struct probe *probe,
			    const struct probe_place *place, const struct perf_event_attr *attr,
			    struct perf_scope scope, uint32_t site)
{
	link_list *links =
		probe->kind == PROBE_TRACEPOINT ? &probes->tracepoints : &probes->breakpoints;
	const struct bpf_program *program = program_for(probes->object, probe->kind);
	LIBBPF_OPTS(bpf_link_create_opts, how, .perf_event.bpf_cookie = site);
	OWNED(close) int event = -1, link = -1;

	event = perf_open(attr, scope, scope.id < 0 ? (uint32_t)sched_getcpu() : PERF_ANY_CPU);
	if (event < 0)
		return errno == ESRCH ? NULL : probe_refusal(errno, probe, place);
	if (probes->has_cookies)
		link = bpf_link_create(bpf_program__fd(program), event, BPF_PERF_EVENT, &how);
	else if (site_stub_attach(probes->object, program, site, event))
		link = take_fd(&event);
	if (link < 0)
		return probe_refusal(errno, probe, place);
	TRY_ALLOC(vector_push(links, link));
	take_fd(&link);
	return NULL;
}

/* Whether the targets are some processes, and all that these start. */
static bool follows_family(const struct sampler_options *options)
{
	return !options->all_processes && !options->cgroup && options->inherit &&
	       !options->tids.count;
}

/*
 * A uprobe's event says which processes get the breakpoint. A child cannot inherit one that names
 * its file: the kernel would look for the path in the parent's memory, and fail the fork. So where
 * processes may yet join the targets, it takes a confinement, or else all that map the file get it.
 */
static struct error *attach_place(struct bpf_probes *probes, const struct probe *probe,
				  const struct probe_place *place, const id_list *pids,
				  uint32_t site)
{
	const struct sampler_options *options = probes->options;
	struct perf_event_attr attr = { .disabled = true };
	struct perf_scope scope;

	probe_place_describe(place, &attr);
	if (!probe_kind_is_user(probe->kind))
		return attach(probes, probe, place, &attr, PERF_SCOPE_SELF, site);
	if (place->is_in_own_file)
		return attach(probes, probe, place, &attr, PERF_SCOPE_ALL, site);
	if (confinement_is_in_use(&probes->confinement)) {
		scope = confinement_describe(&probes->confinement, place, &attr);
		return attach(probes, probe, place, &attr, scope, site);
	}
	if (options->all_processes || options->cgroup || options->names.app ||
	    follows_family(options))
		return attach(probes, probe, place, &attr, PERF_SCOPE_ALL, site);
	vector_for_each(pid, pids)
		TRY(attach(probes, probe, place, &attr, (struct perf_scope){ (int)*pid }, site));
	return NULL;
}

static bool may_slow_others(const struct probe *probe, const struct probe_place *place)
{
	return probe_kind_is_user(probe->kind) && !place->is_in_own_file;
}

static struct error *try_to_confine(struct bpf_probes *probes)
{
	OWNED(error_free) struct error *obstacle = NULL;
	size_t count = 0;

	vector_for_each(probe, &probes->trigger_set->probes) {
		vector_for_each(place, &probe->places)
			count += may_slow_others(probe, place);
	}
	/* An app's later processes do not descend from its first. */
	if (!count || !follows_family(probes->options) || probes->options->names.app)
		return NULL;
	obstacle = confinement_init(&probes->confinement, probes->options, count);
	if (obstacle) {
		notes_add(probes->options->notes,
			  "%s, so other processes that reach a uprobe are slowed too: "
			  "--no-inherit spares them",
			  obstacle->message);
		return NULL;
	}
	vector_for_each(probe, &probes->trigger_set->probes) {
		vector_for_each(place, &probe->places) {
			if (may_slow_others(probe, place))
				TRY(confinement_add(&probes->confinement, probe, place));
		}
	}
	return confinement_cover(&probes->confinement);
}

struct error *bpf_probes_attach(struct bpf_probes *probes, const id_list *pids)
{
	uint32_t site = 0;

	if (!probes->object)
		return NULL;
	TRY(try_to_confine(probes));
	vector_for_each(resolved, &probes->trigger_set->triggers) {
		if (!resolved->probe)
			continue;
		vector_for_each(place, &resolved->probe->places)
			TRY(attach_place(probes, resolved->probe, place, pids, site++));
	}
	definitions_publish(&probes->confinement.definitions);
	return NULL;
}

static bool switch_cpus(const struct bpf_probes *probes, bool is_on)
{
	for (uint32_t cpu = 0; probes->object && cpu < probes->cpu_limit; cpu++) {
		const id_list *cpus = &probes->options->cpus;
		uint8_t value = is_on && (!cpus->count || id_list_has(cpus, cpu));

		if (bpf_map_update_elem(
			    bpf_object__find_map_fd_by_name(probes->object, "probe_cpus"), &cpu,
			    &value, BPF_ANY))
			return false;
	}
	return true;
}

/*
 * The kernel counts these from Linux 6.7 on. They cannot be called lost samples: no filter or
 * thinning has seen them, and some are the doing of dwprof's own programs.
 */
static uint64_t count_skipped_hits(const struct bpf_probes *probes)
{
	struct bpf_program *program;
	uint64_t count = 0;

	bpf_object__for_each_program(program, probes->object) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			count += info.recursion_misses;
	}
	return count;
}

static void note_skipped_hits(struct bpf_probes *probes)
{
	uint64_t count = MAX(count_skipped_hits(probes), probes->kernel_skipped);

	probes->skipped += count - probes->kernel_skipped;
	probes->kernel_skipped = count;
}

static bool switch_sites(const struct bpf_probes *probes, const struct resolved_trigger *chosen,
			 bool is_on)
{
	int map_fd = bpf_object__find_map_fd_by_name(probes->object, "probe_sites");
	uint32_t key = 0;

	for (const struct resolved_trigger *at = probes->trigger_set->triggers.items; at < chosen;
	     at++)
		key += at->probe ? at->probe->places.count : 0;
	for (size_t i = 0; i < chosen->probe->places.count; i++, key++) {
		struct probe_site site;

		if (bpf_map_lookup_elem(map_fd, &key, &site))
			return false;
		site.is_enabled = is_on;
		/* The update that switched it off may have put back a lock that was held. */
		site.lock = 0;
		if (bpf_map_update_elem(map_fd, &key, &site, BPF_ANY))
			return false;
	}
	return true;
}

struct error *bpf_probes_switch(struct bpf_probes *probes, const struct resolved_trigger *resolved,
				bool is_on)
{
	bool is_first = is_on && !probes->enabled_count;

	if (is_first)
		probes->kernel_skipped = count_skipped_hits(probes);
	else if (!is_on && probes->enabled_count == 1)
		note_skipped_hits(probes);
	probes->enabled_count += is_on ? 1 : -1;
	if (!switch_sites(probes, resolved, is_on) || (is_first && !switch_cpus(probes, true)))
		return error_system(errno, "cannot switch '%s' on or off", resolved->trigger.name);
	return NULL;
}

struct error *bpf_probes_drain(struct bpf_probes *probes, struct drain_round *round)
{
	if (probes->enabled_count && round->horizon_ns >= probes->counted_ns + COUNT_INTERVAL_NS) {
		probes->counted_ns = round->horizon_ns;
		note_skipped_hits(probes);
	}
	TRY(drain_round_add_loss(round, LOSS_SKIPPED_HITS, probes->skipped));
	probes->skipped = 0;
	return bpf_calls_drain(&probes->calls, round);
}

struct closing {
	const link_list *links;
	atomic_size_t next;
};

static void *run_closer(void *argument)
{
	struct closing *closing = argument;

	for (size_t i; (i = closing->next++) < closing->links->count;)
		close(closing->links->items[i]);
	return NULL;
}

/* Each close waits for RCU's grace periods, some of which threads can share. */
static void close_links(link_list *links)
{
	struct closing closing = { links };
	pthread_t threads[MAX_CLOSERS];
	size_t count = 0;

	while (count < MAX_CLOSERS && count + 1 < links->count &&
	       !pthread_create(&threads[count], NULL, run_closer, &closing))
		count++;
	run_closer(&closing);
	while (count)
		pthread_join(threads[--count], NULL);
	vector_deinit(links);
}

static void *run_removal(void *argument)
{
	struct probe_removal *removal = argument;

	close_links(&removal->links);
	confinement_deinit(&removal->confinement);
	return NULL;
}

void bpf_probes_stop(struct bpf_probes *probes)
{
	struct probe_removal *removal = &probes->removal;

	switch_cpus(probes, false);
	bpf_calls_stop(&probes->calls);
	if (!probes->breakpoints.count && !confinement_is_in_use(&probes->confinement))
		return;
	*removal = (struct probe_removal){ probes->breakpoints, probes->confinement };
	probes->breakpoints = (link_list){ 0 };
	probes->confinement = (struct confinement){ 0 };
	removal->has_thread = !pthread_create(&removal->thread, NULL, run_removal, removal);
	if (!removal->has_thread)
		run_removal(removal);
}

void bpf_probes_close(struct bpf_probes *probes)
{
	bpf_probes_stop(probes);
	if (probes->removal.has_thread)
		pthread_join(probes->removal.thread, NULL);
	vector_deinit(&probes->breakpoints);
	close_links(&probes->tracepoints);
	bpf_calls_deinit(&probes->calls);
	*probes = (struct bpf_probes){ 0 };
}
