#include "pipeline/live/feedback.h"

#include <errno.h>
#include <limits.h>

#include "core/text.h"
#include "modules/elf_tables.h"
#include "pipeline/track/opener.h"
#include "runtimes/runtime.h"
#include "runtimes/walkers.h"
#include "sampler/targets/command.h"
#include "sampler/targets/proc.h"
#include "sampler/targets/targets.h"

/* To look at more would delay the recording by longer than it takes to load every walker. */
#define MAX_EXAMINED_PROCESSES 32
#define MAX_EXAMINED_WORDS 32

static void tell_sampler(struct feedback *feedback, const struct event *event,
			 const struct runtime_build *build)
{
	const enum language_number language = build->runtime->language;
	struct walker_description description = build->description;
	const char *refusal;
	uint64_t address;

	if (!description.number || feedback->hidden_languages & BIT(language) ||
	    !runtime_build_locate(build, &event->mapping, &address))
		return;
	description.code_address = address;
	refusal = sampler_walk(feedback->sampler, event->pid, &description);
	if (refusal && !feedback->has_noted_refusal)
		notes_add(feedback->notes,
			  build->runtime->is_walker_optional ? "%s functions are not all shown: %s"
							     : "%s functions are not shown: %s",
			  language_find(language)->name, refusal);
	feedback->has_noted_refusal |= refusal != NULL;
}

static struct error *take_mapping(struct feedback *feedback, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	const struct runtime_build *build = NULL;

	if (mapping->image)
		TRY(runtime_find_builds(mapping->image, feedback->hidden_languages, feedback->notes,
					&build));
	for (; build; build = build->next) {
		tell_sampler(feedback, event, build);
		if (build->runtime->reads_process)
			feedback->reader_mapped_ns = event->time_ns;
	}
	return NULL;
}

struct error *feedback_take(struct stage *stage, struct event *event)
{
	struct feedback *feedback = container_of(stage, struct feedback, stage);

	if (event->type == EVENT_SAMPLE)
		return NULL;
	LOCK_SCOPE(&feedback->lock);
	sampler_follow(feedback->sampler, event);
	return event->type == EVENT_MAPPING ? take_mapping(feedback, event) : NULL;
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

static void add_walkers_of_libraries(const struct image *program, uint32_t *walkers)
{
	Elf_Data *dynamic = elf_tables_dynamic(program);
	uint64_t names = elf_tables_tag(dynamic, DT_STRTAB);
	const struct runtime *runtime;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		char name[NAME_MAX + 1] = "";

		if (entry.d_tag == DT_NEEDED)
			image_read(program, names + entry.d_un.d_val, name, NAME_MAX);
		for (size_t j = 0; (runtime = runtime_at(j)); j++) {
			if (runtime->library_name &&
			    text_starts_with(text_basename(name), runtime->library_name))
				*walkers |= BIT(runtime->language);
		}
	}
}

static struct error *add_walkers_of_program(const char *name, uint32_t *walkers)
{
	struct command_search search = { name };
	OWNED(image_release) struct image *image = NULL;

	if (command_search_next(&search) && !access(search.path, X_OK))
		TRY(image_open(search.path, &image));
	if (image)
		add_walkers_of_libraries(image, walkers);
	return add_walkers_of(image, walkers);
}

/* A wrapper, such as env or sh -c, has the real program among its arguments. */
static struct error *add_walkers_of_command(const struct sampler_options *options,
					    uint32_t *walkers)
{
	OWNED(free) char *words = strdup(options->command_line);
	char *rest = words, *word;

	TRY_ALLOC(words);
	for (int i = 0; i < MAX_EXAMINED_WORDS && (word = strtok_r(rest, " '\";", &rest)); i++)
		error_free(add_walkers_of_program(word, walkers));
	return add_walkers_of_program(options->command, walkers);
}

static struct error *add_walked(struct sampler_options *options, const struct event *event)
{
	struct walked_processes *walked = &options->first_walked;
	const struct runtime_build *build = NULL;
	uint64_t address;

	if (event->mapping.image)
		TRY(runtime_find_builds(event->mapping.image, 0, NULL, &build));
	for (; build && walked->count < ARRAY_SIZE(walked->items); build = build->next) {
		struct walked_process process = { event->pid, build->description };

		if (!process.description.number ||
		    options->languages.hidden & BIT(build->runtime->language) ||
		    !runtime_build_locate(build, &event->mapping, &address))
			continue;
		process.description.code_address = address;
		walked->items[walked->count++] = process;
	}
	return NULL;
}

static struct error *add_walkers_of_process(struct sampler_options *options, struct store *store,
					    uint32_t pid, uint32_t *walkers)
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
		TRY(add_walked(options, entry->event));
	}
	return NULL;
}

static struct error *add_walkers_of_running(struct sampler_options *options, uint32_t *walkers)
{
	OWNED(store_free) struct store *store = store_new(&(struct search_paths){ 0 });
	CLEANUP(targets_deinit) struct targets targets = { 0 };

	TRY_ALLOC(store);
	TRY(targets_list(&targets, options, NULL));
	if (targets.pids.count > MAX_EXAMINED_PROCESSES)
		return error_new(E2BIG, "there are too many processes to examine");
	vector_for_each(pid, &targets.pids)
		TRY(add_walkers_of_process(options, store, *pid, walkers));
	return NULL;
}

static uint32_t first_walkers(struct sampler_options *options)
{
	bool is_wide = options->all_processes || options->cgroup;
	OWNED(error_free) struct error *unknown = NULL;
	uint32_t walkers = 0;

	if (options->backend == BACKEND_PERF || !options->stack_bytes)
		return 0;
	if (!is_wide)
		unknown = options->command ? add_walkers_of_command(options, &walkers)
					   : add_walkers_of_running(options, &walkers);
	for (size_t i = 0; (is_wide || unknown) && runtime_at(i); i++)
		walkers |= BIT(runtime_at(i)->language);
	return walkers & ~options->languages.hidden;
}

void feedback_choose_walkers(struct sampler_options *options)
{
	options->walkers = first_walkers(options);
	options->run_walker = walkers_run;
}
