#include "pipeline/name/name_stage.h"

#include "pipeline/name/folded_frames.h"
#include "pipeline/name/interrupted_frames.h"
#include "pipeline/name/jit_names.h"
#include "pipeline/name/runtime_frames.h"
#include "symbols/demangle.h"
#include "symbols/namer.h"

#define FIRST_REVIEW_NS (100 * NS_PER_MS)

struct name_stage {
	struct stage stage;
	struct namer namer;
	const struct pipeline_options *options;
	size_t frames_named;
	size_t frames_with_lines;
	size_t symbols_seen;
	struct buffer text;
	struct folded_frames folded;
	struct runtime_frames runtime_frames;
	struct jit_names jit;
	uint64_t time_ns; /* of the last event */

	/* Frames in code that the kernel may have loaded since its symbols were read. */
	VECTOR(struct frame *) kernel_frames;
	uint64_t next_review_ns;
	uint64_t review_interval_ns;
};

static struct error *demangle_new_symbols(struct name_stage *names)
{
	struct catalog *catalog = names->namer.catalog;

	while (names->options->demangle && names->symbols_seen < catalog->symbols.count) {
		struct symbol *symbol = catalog->symbols.items[names->symbols_seen++];

		names->text.size = 0;
		if (!symbol->name || !demangle(&names->text, symbol->name))
			continue;
		symbol->demangled = catalog_weak_string(catalog, buffer_string(&names->text));
		TRY_ALLOC(symbol->demangled && !names->text.failed);
	}
	return NULL;
}

/* A function that the recorder could not name may have a name in a file that a reader finds. */
static struct error *name_if_nameless(struct name_stage *names, struct frame *frame)
{
	return frame->symbol && frame->symbol->name ? NULL : namer_name(&names->namer, frame);
}

/*
 * The first reading of the kernel's list would hold up the stages just as a command starts, when
 * they have most to fetch from it. So the first kernel frames get their names at the first review.
 */
static bool waits_for_review(const struct name_stage *names, const struct frame *frame)
{
	return frame->kind == FRAME_KERNEL && names->options->is_live &&
	       !names->options->names_at_once && names->options->lines != LINES_AT_ONCE &&
	       !names->review_interval_ns;
}

/* @runtimes are those of the process whose sample has brought the frames, or NULL. */
static struct error *name_new_frames(struct name_stage *names, const struct runtime_set *runtimes)
{
	const struct catalog *catalog = names->namer.catalog;

	while (names->frames_named < catalog->frames.count) {
		struct frame *frame = catalog->frames.items[names->frames_named++];
		bool is_list_old = names->namer.has_read_kallsyms && !names->namer.kallsyms.file;

		if (waits_for_review(names, frame)) {
			TRY_ALLOC(vector_push(&names->kernel_frames, frame));
			continue;
		}
		TRY(name_if_nameless(names, frame));
		TRY(runtime_frames_note(&names->runtime_frames, names->namer.catalog, runtimes,
					frame));
		TRY(folded_frames_note(&names->folded, frame));
		if (names->options->is_live && is_list_old && namer_doubts(&names->namer, frame))
			TRY_ALLOC(vector_push(&names->kernel_frames, frame));
	}
	return NULL;
}

static struct error *announce(struct stage *stage, struct frame *frame)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);
	struct event event = { EVENT_NAME, .time_ns = names->time_ns, .frame = frame };

	TRY(demangle_new_symbols(names));
	return stage_pass(&names->stage, &event);
}

static bool is_hurried(const struct name_stage *names)
{
	return names->options->hurry && *names->options->hurry;
}

/* @is_late if samples with these frames have been passed on already. */
static struct error *add_lines(struct name_stage *names, bool is_late)
{
	const struct catalog *catalog = names->namer.catalog;

	while (names->frames_with_lines < catalog->frames.count && !is_hurried(names)) {
		struct frame *frame = catalog->frames.items[names->frames_with_lines++];

		if (frame->line_count)
			continue;
		TRY(namer_add_lines(&names->namer, frame));
		if (is_late && frame->line_count)
			TRY(announce(&names->stage, frame));
	}
	return NULL;
}

/* The kernel's list is slow to read, so each review waits twice as long as the last. */
static struct error *rename_kernel_frames(struct name_stage *names)
{
	if (!names->kernel_frames.count)
		return NULL;
	namer_forget_kernel(&names->namer);
	vector_for_each(each, &names->kernel_frames) {
		struct frame *frame = *each;
		struct symbol *before = frame->symbol;

		TRY(namer_name(&names->namer, frame));
		/* A name that starts further back is that of a neighbour: the program has gone. */
		if (before && frame->symbol->start < before->start)
			frame->symbol = before;
		if (frame->symbol != before)
			TRY(announce(&names->stage, frame));
	}
	names->kernel_frames.count = 0;
	names->review_interval_ns = MAX(2 * names->review_interval_ns, NS_PER_S);
	names->next_review_ns = names->time_ns + names->review_interval_ns;
	return NULL;
}

static struct error *finish(struct stage *stage)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);

	TRY(jit_names_flush(&names->jit));
	TRY(name_new_frames(names, NULL));
	TRY(rename_kernel_frames(names));
	if (names->options->lines != LINES_NEVER)
		TRY(add_lines(names, true));
	return demangle_new_symbols(names);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);

	names->time_ns = event->time_ns;
	if (event->type == EVENT_SAMPLE && event->sample.jit)
		TRY(jit_names_replace(&names->jit, event));
	else if (event->type == EVENT_TICK)
		TRY(jit_names_review(&names->jit, event->time_ns));
	/* These may come between a sample's unwinding and the sample, which knows its runtimes. */
	if (event->type != EVENT_CODE && event->type != EVENT_MAPPING)
		TRY(name_new_frames(names,
				    event->type == EVENT_SAMPLE ? event->sample.runtimes : NULL));
	if (event->type == EVENT_SAMPLE && event->sample.kernel_depth > 1) {
		TRY(interrupted_frames_replace(&event->sample, names->namer.catalog,
					       names->options->kallsyms_path));
		TRY(name_new_frames(names, NULL));
	}
	if (event->type == EVENT_SAMPLE && event->sample.chain_kind != CHAIN_TO_NAME)
		TRY(folded_frames_replace(&names->folded, &names->namer, &event->sample.stack));
	if (event->type == EVENT_SAMPLE)
		TRY(runtime_frames_replace(&names->runtime_frames, &event->sample.stack));
	if (names->options->lines == LINES_AT_ONCE)
		TRY(add_lines(names, false));
	if (event->type == EVENT_HEADER)
		names->next_review_ns = event->time_ns + FIRST_REVIEW_NS;
	else if (event->type == EVENT_NAME)
		TRY(name_if_nameless(names, event->frame));
	else if (event->type == EVENT_TICK && event->time_ns >= names->next_review_ns)
		TRY(rename_kernel_frames(names));
	else if (event->type == EVENT_END)
		TRY(finish(stage));
	TRY(demangle_new_symbols(names));
	return stage_pass(stage, event);
}

static struct error *forget_frames(struct stage *stage)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);

	names->frames_named = names->frames_with_lines = names->symbols_seen = 0;
	names->kernel_frames.count = 0;
	folded_frames_deinit(&names->folded);
	runtime_frames_deinit(&names->runtime_frames);
	jit_names_forget_frames(&names->jit);
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);

	namer_deinit(&names->namer);
	buffer_deinit(&names->text);
	folded_frames_deinit(&names->folded);
	runtime_frames_deinit(&names->runtime_frames);
	jit_names_deinit(&names->jit);
	vector_deinit(&names->kernel_frames);
	free(names);
}

struct stage *name_stage_new(const struct tracker *tracker)
{
	const struct pipeline_options *options = tracker->options;
	struct name_stage *names = malloc(sizeof(*names));

	if (!names)
		return NULL;
	*names = (struct name_stage){
		.stage = { .take = take,
			   .finish = finish,
			   .free = free_stage,
			   .forget_frames = forget_frames },
		.namer = { .catalog = tracker->catalog,
			   .store = tracker->store,
			   .kallsyms_path = options->kallsyms_path,
			   .notes = options->search.notes,
			   .keeps_debug_info = options->lines != LINES_NEVER },
		.options = options,
		.jit = { tracker, announce, &names->stage, { &names->namer } },
	};
	return &names->stage;
}
