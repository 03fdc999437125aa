#include "pipeline/live/feedback.h"

#include "pipeline/track/opener.h"
#include "runtimes/runtime.h"
#include "sampler/targets/command.h"
#include "sampler/targets/proc.h"
#include "sampler/targets/targets.h"

/* To look at more would delay the recording by longer than it takes to load a walker later. */
#define MAX_EXAMINED_PROCESSES 32

static void tell_sampler(struct feedback *feedback, const struct event *event,
			 const struct runtime_build *build)
{
	const struct language *language = &build->runtime->language;
	struct walker_description description = build->description;
	const char *refusal;
	uint64_t address;

	if (!description.number || feedback->hidden_languages & BIT(language->number) ||
	    !runtime_build_locate(build, &event->mapping, &address))
		return;
	description.code_address = address;
	refusal = sampler_walk(feedback->sampler, event->pid, &description);
	feedback->has_told_any |= !refusal;
	if (refusal && !feedback->has_noted_refusal)
		notes_add(feedback->notes, "%s functions are not shown: %s", language->name,
			  refusal);
	feedback->has_noted_refusal |= refusal != NULL;
}

static struct error *take_mapping(struct feedback *feedback, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	const struct runtime_build *build = NULL;

	if (mapping->kind == FRAME_JIT)
		sampler_add_generated(feedback->sampler, event);
	if (mapping->image)
		TRY(runtime_find_builds(mapping->image, feedback->hidden_languages, feedback->notes,
					&build));
	mapping->has_runtime = build;
	for (; build; build = build->next)
		tell_sampler(feedback, event, build);
	return NULL;
}

struct error *feedback_scan(struct feedback *feedback, struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;

		if (event->type == EVENT_MAPPING)
			TRY(take_mapping(feedback, event));
		else if (feedback->has_told_any)
			sampler_follow_walked(feedback->sampler, event);
	}
	return NULL;
}

static struct error *add_walkers_of(struct image *image, uint32_t *walkers)
{
	const struct runtime_build *build = NULL;

	if (image)
		TRY(runtime_find_builds(image, 0, NULL, &build));
	for (; build; build = build->next)
		*walkers |= build->description.number ? BIT(build->description.number) : 0;
	return NULL;
}

static struct error *add_walkers_of_command(const char *command, uint32_t *walkers)
{
	struct command_search search = { command };
	OWNED(image_release) struct image *image = NULL;

	if (command_search_next(&search))
		TRY(image_open(search.path, &image));
	return add_walkers_of(image, walkers);
}

static struct error *add_walkers_of_process(struct store *store, uint32_t pid, uint32_t *walkers)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	TRY(proc_describe(pid, 0, &batch));
	vector_for_each(entry, &batch.entries) {
		OWNED(image_release) struct image *image = NULL;

		if (entry->event->type != EVENT_MAPPING)
			continue;
		TRY(opener_open_mapping(store, entry->event, NULL));
		image = entry->event->mapping.image;
		TRY(add_walkers_of(image, walkers));
	}
	return NULL;
}

static struct error *add_walkers_of_running(const struct sampler_options *options,
					    uint32_t *walkers)
{
	OWNED(store_free) struct store *store = store_new(&(struct search_paths){ 0 });
	CLEANUP(targets_deinit) struct targets targets = { 0 };

	TRY_ALLOC(store);
	TRY(targets_list(&targets, options, NULL));
	for (size_t i = 0; i < MIN(targets.pids.count, MAX_EXAMINED_PROCESSES); i++)
		TRY(add_walkers_of_process(store, targets.pids.items[i], walkers));
	return NULL;
}

/* A failure only makes a walker come later. If it is one of the targets, the sampler reports it. */
uint32_t feedback_first_walkers(const struct sampler_options *options)
{
	uint32_t walkers = 0;

	if (options->backend == BACKEND_PERF || !options->stack_bytes)
		return 0;
	if (options->command)
		error_free(add_walkers_of_command(options->command, &walkers));
	else if (!options->all_processes && !options->cgroup)
		error_free(add_walkers_of_running(options, &walkers));
	return walkers & ~options->languages.hidden;
}
