/*
 * Names frames of generated code. One address can hold many functions: in turn, in a parent and its
 * child, or in processes that have had one id. So each process gets its own variant of a frame, and
 * another whenever the code is replaced. Names that come late are passed on as EVENT_NAME.
 */
#include <sys/uio.h>

#include "modules/jit/jit.h"
#include "pipeline/pipeline.h"

/* A process's frames are looked up again no more often than this, and less if they are many. */
#define REVIEW_PAUSE_NS (500 * NS_PER_MS)
#define REVIEW_PAUSE_PER_FRAME_NS 50000

/* While a jitdump file lags, this much of the code around a frame is watched for changes. */
#define GLIMPSE_SIZE 64
#define GLIMPSE_PAUSE_NS (100 * NS_PER_MS)

/* After this many processes, each new one is taken to have the id of an earlier one. */
#define MAX_SEEN_PIDS 4096

struct variant {
	struct frame *frame;
	uint64_t first_ns; /* of its samples */
	uint64_t last_ns;
	uint64_t epoch;	  /* in which its code was last checked */
	uint64_t glimpse; /* a hash, or 0 */
	uint64_t glimpse_ns;
};

struct named_process {
	uint32_t pid;
	struct jit *jit; /* held */
	uint32_t first_variant;
	VECTOR(struct variant) variants;
	struct map current; /* by the id of the unwinder's frame: one more than an index of those */
	uint64_t reviewed_revision;
	uint64_t next_review_ns;
};

struct jit_name_stage {
	struct stage stage;
	const struct pipeline *pipeline;
	struct map by_pid;
	struct map seen_pids;
	uint32_t last_variant;
	uint64_t time_ns; /* of the last event */
	VECTOR(struct frame *) frames;
	VECTOR(uint32_t) ended_pids;
};

static struct error *set_line(const struct pipeline *pipeline, struct frame *frame,
			      const struct jit_code *code, bool *has_changed)
{
	const struct jit_line *found = jit_code_line(code, frame_code_offset(frame));
	struct source_line line = { 0 };

	if (pipeline->options.lines == LINES_NEVER || (!found && !frame->line_count))
		return NULL;
	if (found) {
		line.file = catalog_weak_string(pipeline->catalog, found->file);
		line.line = found->line;
		TRY_ALLOC(line.file);
	}
	if (frame->line_count && frame->lines->file == line.file && frame->lines->line == line.line)
		return NULL;
	*has_changed = true;
	TRY_ALLOC(catalog_set_lines(pipeline->catalog, frame, &line, 1));
	return NULL;
}

/* Where the code was replaced among a variant's samples, the middle one is of the longer part. */
static struct error *name(const struct pipeline *pipeline, const struct jit *jit,
			  struct variant *variant, bool *has_changed)
{
	uint64_t time_ns = variant->first_ns + (variant->last_ns - variant->first_ns) / 2;
	struct frame *frame = variant->frame;
	const struct jit_code *code = jit_find(jit, frame_code_offset(frame), time_ns);
	struct symbol *symbol;

	*has_changed = false;
	if (!code)
		return NULL;
	symbol = catalog_symbol(pipeline->catalog, frame->module, code->name, code->start);
	TRY_ALLOC(symbol);
	*has_changed = symbol != frame->symbol;
	frame->symbol = symbol;
	return set_line(pipeline, frame, code, has_changed);
}

static struct error *review(struct jit_name_stage *names, struct named_process *process)
{
	if (process->reviewed_revision == jit_revision(process->jit))
		return NULL;
	process->reviewed_revision = jit_revision(process->jit);
	vector_for_each(variant, &process->variants) {
		struct event event = { EVENT_NAME, .time_ns = names->time_ns,
				       .frame = variant->frame };
		bool has_changed;

		TRY(name(names->pipeline, process->jit, variant, &has_changed));
		if (has_changed)
			TRY(stage_pass(&names->stage, &event));
	}
	return NULL;
}

static struct error *settle(struct jit_name_stage *names, struct named_process *process)
{
	TRY(jit_read_all(process->jit));
	jit_add_notes(process->jit);
	return review(names, process);
}

static void free_process(struct named_process *process)
{
	jit_release(process->jit);
	vector_deinit(&process->variants);
	map_deinit(&process->current);
	free(process);
}

DEFINE_OWNED(struct named_process, free_process)

static struct error *retire(struct jit_name_stage *names, uint32_t pid)
{
	OWNED(free_process) struct named_process *process = map_remove(&names->by_pid, pid);

	return process ? settle(names, process) : NULL;
}

static struct error *add_process(struct jit_name_stage *names, uint32_t pid, struct jit *jit)
{
	OWNED(free_process) struct named_process *process = calloc(1, sizeof(*process));
	bool has_seen_too_many = names->seen_pids.count >= MAX_SEEN_PIDS;

	TRY_ALLOC(process);
	*process = (struct named_process){ .pid = pid, .jit = jit_hold(jit) };
	/* A child's frames have its parent's module. */
	if (jit->fork_ns != UINT64_MAX || has_seen_too_many ||
	    map_get_number(&names->seen_pids, pid))
		process->first_variant = ++names->last_variant;
	TRY_ALLOC(has_seen_too_many || map_set_number(&names->seen_pids, pid, 1));
	TRY_ALLOC(map_set(&names->by_pid, pid, process));
	process = NULL;
	return NULL;
}

static bool has_code_changed(struct variant *variant, const struct event *event)
{
	uint64_t before = variant->glimpse;
	uint8_t bytes[GLIMPSE_SIZE];
	const struct iovec to = { bytes, sizeof(bytes) };
	const struct iovec from = { (void *)(frame_code_offset(variant->frame) / GLIMPSE_SIZE *
					     GLIMPSE_SIZE),
				    sizeof(bytes) };

	if (event->time_ns < variant->glimpse_ns + GLIMPSE_PAUSE_NS)
		return false;
	variant->glimpse_ns = event->time_ns;
	if (process_vm_readv((pid_t)event->tid, &to, 1, &from, 1, 0) == sizeof(bytes))
		variant->glimpse = hash_bytes(bytes, sizeof(bytes));
	return before && variant->glimpse != before;
}

static bool is_outdated(const struct pipeline *pipeline, struct variant *variant,
			const struct event *event)
{
	const struct jit *jit = event->sample.jit;
	const struct jit_code *code, *before;

	if (pipeline->options.is_live && jit_lags(jit) && has_code_changed(variant, event))
		return true;
	if (likely(variant->epoch == jit_epoch(jit)))
		return false;
	variant->epoch = jit_epoch(jit);
	code = jit_find(jit, frame_code_offset(variant->frame), event->time_ns);
	before = jit_find(jit, frame_code_offset(variant->frame), variant->first_ns);
	if (!code || !before)
		return code != before;
	return code != before && code->time_ns > variant->first_ns;
}

static struct error *add_variant(struct jit_name_stage *names, struct named_process *process,
				 const struct event *event, const struct frame *found,
				 uint32_t number)
{
	struct variant variant = { .first_ns = event->time_ns,
				   .last_ns = event->time_ns,
				   .epoch = jit_epoch(process->jit) };
	struct frame key = *found;
	bool has_changed;

	key.variant = number;
	variant.frame = catalog_frame(names->pipeline->catalog, &key);
	TRY_ALLOC(variant.frame);
	if (names->pipeline->options.is_live && jit_lags(process->jit))
		has_code_changed(&variant, event);
	TRY(name(names->pipeline, process->jit, &variant, &has_changed));
	TRY_ALLOC(vector_push(&process->variants, variant) &&
		  map_set_number(&process->current, found->id, process->variants.count));
	return NULL;
}

static struct error *choose_variant(struct jit_name_stage *names, struct named_process *process,
				    const struct event *event, struct frame **frame)
{
	uint64_t place = map_get_number(&process->current, (*frame)->id);
	struct variant *variant;

	if (!place || is_outdated(names->pipeline, &process->variants.items[place - 1], event)) {
		TRY(add_variant(names, process, event, *frame,
				place ? ++names->last_variant : process->first_variant));
		place = process->variants.count;
	}
	variant = &process->variants.items[place - 1];
	variant->last_ns = MAX(variant->last_ns, event->time_ns);
	*frame = variant->frame;
	return NULL;
}

static struct error *take_sample(struct jit_name_stage *names, struct event *event)
{
	struct named_process *process = map_get(&names->by_pid, event->pid);
	struct stack *stack = &event->sample.stack;

	if (!process || process->jit != event->sample.jit) {
		TRY(retire(names, event->pid));
		TRY(add_process(names, event->pid, event->sample.jit));
		process = map_get(&names->by_pid, event->pid);
	}
	TRY_ALLOC(vector_extend(&names->frames, stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++) {
		names->frames.items[i] = stack->frames[i];
		if (stack->frames[i]->kind == FRAME_JIT)
			TRY(choose_variant(names, process, event, &names->frames.items[i]));
	}
	stack->frames = names->frames.items;
	return NULL;
}

/* The track stage keeps a process for a moment after its end, by when its files are complete. */
static bool has_ended(const struct jit_name_stage *names, const struct named_process *process)
{
	const struct process *tracked = map_get(&names->pipeline->processes->by_pid, process->pid);

	return !tracked || tracked->jit != process->jit;
}

static struct error *take_tick(struct jit_name_stage *names)
{
	map_for_each(slot, &names->by_pid) {
		struct named_process *process = slot->pointer;

		if (has_ended(names, process)) {
			TRY_ALLOC(vector_push(&names->ended_pids, process->pid));
		} else if (process->variants.count && names->time_ns >= process->next_review_ns) {
			TRY(jit_catch_up(process->jit, names->time_ns));
			TRY(review(names, process));
			process->next_review_ns =
				names->time_ns + REVIEW_PAUSE_NS +
				process->variants.count * REVIEW_PAUSE_PER_FRAME_NS;
		}
	}
	while (names->ended_pids.count)
		TRY(retire(names, names->ended_pids.items[--names->ended_pids.count]));
	return NULL;
}

static struct error *finish(struct stage *stage)
{
	struct jit_name_stage *names = container_of(stage, struct jit_name_stage, stage);

	map_for_each(slot, &names->by_pid)
		TRY(settle(names, slot->pointer));
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct jit_name_stage *names = container_of(stage, struct jit_name_stage, stage);

	names->time_ns = event->time_ns;
	if (event->type == EVENT_SAMPLE && event->sample.jit)
		TRY(take_sample(names, event));
	else if (event->type == EVENT_TICK)
		TRY(take_tick(names));
	else if (event->type == EVENT_END)
		TRY(finish(stage));
	return stage_pass(stage, event);
}

/* A reader knows a frame by its variant throughout a file, so no number may serve twice. */
static struct error *forget_frames(struct stage *stage)
{
	struct jit_name_stage *names = container_of(stage, struct jit_name_stage, stage);

	map_for_each(slot, &names->by_pid) {
		struct named_process *process = slot->pointer;

		vector_deinit(&process->variants);
		map_deinit(&process->current);
		if (process->jit->dump_file.is_open || process->jit->map_file.is_open)
			process->first_variant = ++names->last_variant;
	}
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct jit_name_stage *names = container_of(stage, struct jit_name_stage, stage);

	map_for_each(slot, &names->by_pid)
		free_process(slot->pointer);
	map_deinit(&names->by_pid);
	map_deinit(&names->seen_pids);
	vector_deinit(&names->frames);
	vector_deinit(&names->ended_pids);
	free(names);
}

struct stage *jit_name_stage_new(const struct pipeline *pipeline)
{
	struct jit_name_stage *names = malloc(sizeof(*names));

	if (!names)
		return NULL;
	*names = (struct jit_name_stage){
		.stage = { .take = take,
			   .finish = finish,
			   .free = free_stage,
			   .forget_frames = forget_frames },
		.pipeline = pipeline,
	};
	return &names->stage;
}
