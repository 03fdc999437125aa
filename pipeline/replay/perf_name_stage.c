/* Names that only a perf.data file itself can lead to: those stored in it, and the kernel's. */
#include <sys/stat.h>
#include <sys/utsname.h>

#include "modules/running_kernel.h"
#include "pipeline/name/interrupted_frames.h"
#include "pipeline/replay/stages.h"
#include "symbols/namer.h"

bool perf_is_of_our_kernel(const struct perf_metadata *metadata)
{
	const struct build_id ours = running_kernel_build();
	struct utsname system;

	if (ours.size && metadata->kernel.build_id.size)
		return build_id_equal(&ours, &metadata->kernel.build_id);
	return uname(&system) == 0 && strcmp(system.release, metadata->header.kernel_release) == 0;
}

struct perf_name_stage {
	struct stage stage;
	const struct perf_metadata *metadata;
	size_t frames_seen;

	struct namer kernel;
	bool has_chosen_kallsyms;
	uint64_t shift; /* from the sampled kernel's addresses to those in the list of symbols */
	struct buffer cached_path;
	struct kallsyms stored; /* the list in the file itself */
	bool has_read_stored;
};

/* The address of the kernel's landmark in a list of symbols, or 0. It is among the first lines. */
static uint64_t find_landmark(const char *path, const struct perf_kernel *kernel)
{
	OWNED(fclose) FILE *file = kernel->landmark && *kernel->landmark ? fopen(path, "re") : NULL;
	OWNED(free) char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		const char *space = strrchr(line, ' ');

		line[strcspn(line, "\r\n")] = '\0';
		if (space && strcmp(space + 1, kernel->landmark) == 0)
			return strtoull(line, NULL, 16);
	}
	return 0;
}

/* perf record keeps a copy of the kernel's symbols in its build-id cache. */
static const char *cached_kallsyms(struct perf_name_stage *names)
{
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME"), *path;
	const struct build_id *id = &names->metadata->kernel.build_id;
	char text[BUILD_ID_TEXT_SIZE];

	if (!id->size || (!cache && !home))
		return NULL;
	buffer_printf(&names->cached_path, "%s%s/" MODULE_KERNEL "/%s/kallsyms", cache ?: home,
		      cache ? "" : "/.debug", build_id_text(id, text));
	path = buffer_string(&names->cached_path);
	return access(path, R_OK) == 0 ? path : NULL;
}

/* With no word of its kernel, a file is from ours if that still is where it was. */
static bool is_running(const struct perf_metadata *metadata, uint64_t running_landmark)
{
	if (metadata->kernel.build_id.size || *metadata->header.kernel_release)
		return perf_is_of_our_kernel(metadata);
	return running_landmark && running_landmark == metadata->kernel.landmark_address;
}

static const char *find_kallsyms(struct perf_name_stage *names)
{
	const struct perf_metadata *metadata = names->metadata;
	uint64_t landmark = find_landmark(KALLSYMS_LIVE_PATH, &metadata->kernel);
	bool is_ours = is_running(metadata, landmark);
	const char *cached = cached_kallsyms(names);

	if (is_ours && landmark && landmark == metadata->kernel.landmark_address) {
		/* The copy lacks later modules, but for the kernel itself it is quicker to read. */
		bool is_in_place = cached && find_landmark(cached, &metadata->kernel) == landmark;

		names->kernel.aliases_path = is_in_place ? cached : KALLSYMS_LIVE_PATH;
		return KALLSYMS_LIVE_PATH;
	}
	if (cached)
		return cached;
	if (is_ours) {
		names->kernel.aliases_path = KALLSYMS_LIVE_PATH;
		return KALLSYMS_LIVE_PATH;
	}
	if (!metadata->is_simpleperf)
		notes_add(names->kernel.notes,
			  "kernel frames have no names, since the recording is of another kernel: "
			  "give --kallsyms a copy of its /proc/kallsyms");
	return NULL;
}

static void choose_kallsyms(struct perf_name_stage *names)
{
	const struct perf_kernel *kernel = &names->metadata->kernel;
	uint64_t landmark = 0;
	struct stat status;

	names->has_chosen_kallsyms = true;
	if (!names->kernel.kallsyms_path)
		names->kernel.kallsyms_path = find_kallsyms(names);
	/* A list in a pipe can be read only once. */
	if (names->kernel.kallsyms_path && stat(names->kernel.kallsyms_path, &status) == 0 &&
	    S_ISREG(status.st_mode))
		landmark = find_landmark(names->kernel.kallsyms_path, kernel);
	if (landmark && kernel->landmark_address)
		names->shift = landmark - kernel->landmark_address;
}

static struct error *name_kernel_frame(struct perf_name_stage *names, struct frame *frame)
{
	struct frame shifted = *frame;

	if (!names->has_chosen_kallsyms)
		choose_kallsyms(names);
	shifted.offset += names->shift;
	TRY(namer_name(&names->kernel, &shifted));
	if (!shifted.symbol)
		return NULL;
	/* A list from another boot has its modules in other places. */
	if (names->shift && (strcmp(shifted.symbol->module->path, MODULE_KERNEL) != 0 ||
			     strcmp(frame->module->path, MODULE_KERNEL) != 0))
		return NULL;
	frame->symbol = catalog_symbol(names->kernel.catalog, frame->module, shifted.symbol->name,
				       shifted.symbol->start - names->shift);
	TRY_ALLOC(frame->symbol);
	return NULL;
}

static struct error *name_from_stored_list(struct perf_name_stage *names, struct frame *frame)
{
	const struct buffer *text = &names->metadata->kernel.kallsyms;
	const struct kernel_function *function;

	if (!text->size)
		return NULL;
	if (!names->has_read_stored)
		TRY(kallsyms_parse(&names->stored, text->bytes, text->size));
	names->has_read_stored = true;
	function = kallsyms_find(&names->stored, frame_code_offset(frame));
	if (function)
		TRY_ALLOC(frame->symbol = catalog_symbol(names->kernel.catalog, frame->module,
							 function->name, function->start));
	return NULL;
}

static struct error *name_new_frames(struct perf_name_stage *names)
{
	const struct catalog *catalog = names->kernel.catalog;

	while (names->frames_seen < catalog->frames.count) {
		struct frame *frame = catalog->frames.items[names->frames_seen++];

		if (!frame->symbol)
			TRY(stored_names_apply(&names->metadata->names, frame));
		if (!frame->symbol && frame->kind == FRAME_KERNEL)
			TRY(name_from_stored_list(names, frame));
		if (!frame->symbol && frame->kind == FRAME_KERNEL)
			TRY(name_kernel_frame(names, frame));
	}
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct perf_name_stage *names = container_of(stage, struct perf_name_stage, stage);

	TRY(name_new_frames(names));
	if (event->type == EVENT_SAMPLE) {
		TRY(interrupted_frames_replace(&event->sample, names->kernel.catalog, true));
		TRY(name_new_frames(names));
	}
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct perf_name_stage *names = container_of(stage, struct perf_name_stage, stage);

	namer_deinit(&names->kernel);
	buffer_deinit(&names->cached_path);
	kallsyms_deinit(&names->stored);
	free(names);
}

struct stage *perf_name_stage_new(const struct pipeline_options *options,
				  const struct perf_metadata *metadata)
{
	return STAGE_NEW(struct perf_name_stage, .stage = { .take = take, .free = free_stage },
			 .metadata = metadata, .frames_seen = metadata->catalog->frames.count,
			 .kernel = { .catalog = metadata->catalog,
				     .kallsyms_path = options->kallsyms_path,
				     .notes = options->search.notes });
}
