#include "pipeline/name/jit_names.h"

#include "modules/jit/jit.h"
#include "modules/process_memory.h"

/* A process's frames are looked up again no more often than this, and less if they are many. */
#define REVIEW_PAUSE_NS (500 * NS_PER_MS)
#define REVIEW_PAUSE_PER_FRAME_NS 50000

/* While a jitdump file lags, this much of the code around a frame is watched for changes. */
#define WATCHED_BYTES 64
#define WATCH_PAUSE_NS (100 * NS_PER_MS)

/* After this many processes, each new one is taken to have the id of an earlier one. */
#define MAX_SEEN_PIDS 4096

struct variant {
	struct frame *frame;
	uint64_t first_ns; /* of its samples */
	uint64_t last_ns;
	uint64_t epoch;	    /* in which its code was last checked */
	uint64_t code_hash; /* of the watched bytes, or 0 */
	uint64_t hashed_ns;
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

static struct error *set_line(const struct tracker *tracker, struct frame *frame,
			      const struct jit_code *code, bool *has_changed)
{
	const struct jit_line *found = jit_code_line(code, frame_code_offset(frame));
	struct source_line line = { 0 };

	if (tracker->options->lines == LINES_NEVER || (!found && !frame->line_count))
		return NULL;
	if (found) {
		line.file = catalog_weak_string(tracker->catalog, found->file);
		line.line = found->line;
		TRY_ALLOC(line.file);
	}
	if (frame->line_count && frame->lines->file == line.file && frame->lines->line == line.line)
		return NULL;
	*has_changed = true;
	TRY_ALLOC(catalog_set_lines(tracker->catalog, frame, &line, 1));
	return NULL;
}

/* If the code was replaced during a variant's samples, the code at their midpoint names it. */
static struct error *name(const struct tracker *tracker, const struct jit *jit,
			  struct variant *variant, bool *has_changed)
{
	uint64_t time_ns = variant->first_ns + (variant->last_ns - variant->first_ns) / 2;
	struct frame *frame = variant->frame;
	const struct jit_code *code = jit_find(jit, frame_code_offset(frame), time_ns);
	struct symbol *symbol;

	*has_changed = false;
	if (!code)
		return NULL;
	symbol = catalog_symbol(tracker->catalog, frame->module, code->name, code->start);
	TRY_ALLOC(symbol);
	*has_changed = symbol != frame->symbol;
	frame->symbol = symbol;
	return set_line(tracker, frame, code, has_changed);
}

static struct error *review(struct jit_names *names, struct named_process *process)
{
	if (process->reviewed_revision == jit_revision(process->jit))
		return NULL;
	process->reviewed_revision = jit_revision(process->jit);
	vector_for_each(variant, &process->variants) {
		bool has_changed;

		TRY(name(names->tracker, process->jit, variant, &has_changed));
		if (has_changed)
			TRY(names->announce(names->owner, variant->frame));
	}
	return NULL;
}

static struct error *settle(struct jit_names *names, struct named_process *process)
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

static struct error *retire(struct jit_names *names, uint32_t pid)
{
	OWNED(free_process) struct named_process *process = map_remove(&names->by_pid, pid);

	return process ? settle(names, process) : NULL;
}

static struct error *add_process(struct jit_names *names, uint32_t pid, struct jit *jit)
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
	uint64_t before = variant->code_hash;
	uint8_t bytes[WATCHED_BYTES];
	uint64_t address = frame_code_offset(variant->frame) / sizeof(bytes) * sizeof(bytes);

	if (event->time_ns < variant->hashed_ns + WATCH_PAUSE_NS)
		return false;
	variant->hashed_ns = event->time_ns;
	if (process_memory_read(event->tid, address, bytes, sizeof(bytes)) == sizeof(bytes))
		variant->code_hash = hash_bytes(bytes, sizeof(bytes));
	return before && variant->code_hash != before;
}

static bool is_outdated(const struct tracker *tracker, struct variant *variant,
			const struct event *event)
{
	const struct jit *jit = event->sample.jit;
	const struct jit_code *code, *before;

	if (tracker->options->is_live && jit_lags(jit) && has_code_changed(variant, event))
		return true;
	if (likely(variant->epoch == jit->epoch))
		return false;
	variant->epoch = jit->epoch;
	code = jit_find(jit, frame_code_offset(variant->frame), event->time_ns);
	before = jit_find(jit, frame_code_offset(variant->frame), variant->first_ns);
	if (!code || !before)
		return code != before;
	return code != before && code->time_ns > variant->first_ns;
}

static struct error *add_variant(struct jit_names *names, struct named_process *process,
				 const struct event *event, const struct frame *found,
				 uint32_t number)
{
	struct variant variant = { .first_ns = event->time_ns,
				   .last_ns = event->time_ns,
				   .epoch = process->jit->epoch };
	struct frame key = *found;
	bool has_changed;

	key.variant = number;
	variant.frame = catalog_frame(names->tracker->catalog, &key);
	TRY_ALLOC(variant.frame);
	if (names->tracker->options->is_live && jit_lags(process->jit))
		has_code_changed(&variant, event);
	TRY(name(names->tracker, process->jit, &variant, &has_changed));
	TRY_ALLOC(vector_push(&process->variants, variant) &&
		  map_set_number(&process->current, found->id, process->variants.count));
	return NULL;
}

static struct error *choose_variant(struct jit_names *names, struct named_process *process,
				    const struct event *event, struct frame **frame)
{
	uint64_t place = map_get_number(&process->current, (*frame)->id);
	struct variant *variant;

	if (!place || is_outdated(names->tracker, &process->variants.items[place - 1], event)) {
		TRY(add_variant(names, process, event, *frame,
				place ? ++names->last_variant : process->first_variant));
		place = process->variants.count;
	}
	variant = &process->variants.items[place - 1];
	variant->last_ns = MAX(variant->last_ns, event->time_ns);
	*frame = variant->frame;
	return NULL;
}

/* For a sink that cannot use a later name, the name itself chooses the variant. */
static struct error *choose_at_once(const struct tracker *tracker, const struct event *event,
				    struct frame **frame)
{
	struct frame key = **frame;
	const struct jit_code *code =
		jit_find(event->sample.jit, frame_code_offset(&key), event->time_ns);
	struct symbol *symbol;
	bool has_changed;

	if (!code)
		return NULL;
	TRY_ALLOC(symbol = catalog_symbol(tracker->catalog, key.module, code->name, code->start));
	key.variant = symbol->id + 1;
	TRY_ALLOC(*frame = catalog_frame(tracker->catalog, &key));
	(*frame)->symbol = symbol;
	return set_line(tracker, *frame, code, &has_changed);
}

static struct error *choose(struct jit_names *names, struct named_process *process,
			    const struct event *event, struct frame **frame)
{
	const struct jit *jit = event->sample.jit;
	uint64_t address = frame_code_offset(*frame);
	const struct debug_function *function = jit_find_function(jit, address, event->time_ns);

	if (function && function->code.name && !jit_find(jit, address, event->time_ns))
		return object_names_replace(&names->objects, function, frame);
	return names->tracker->options->names_at_once
		       ? choose_at_once(names->tracker, event, frame)
		       : choose_variant(names, process, event, frame);
}

/* A perf map or a jitdump file gives each function a start. */
static bool is_named_by_runtime(const struct frame *frame)
{
	return frame->symbol && frame->symbol->start == SYMBOL_NO_START;
}

struct error *jit_names_replace(struct jit_names *names, struct event *event)
{
	struct named_process *process = map_get(&names->by_pid, event->pid);
	struct stack *stack = &event->sample.stack;

	if (names->tracker->options->names_at_once) {
		jit_add_notes(event->sample.jit);
	} else if (!process || process->jit != event->sample.jit) {
		TRY(retire(names, event->pid));
		TRY(add_process(names, event->pid, event->sample.jit));
		process = map_get(&names->by_pid, event->pid);
	}
	TRY_ALLOC(vector_extend(&names->frames, stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame **frame = &names->frames.items[i];

		*frame = stack->frames[i];
		if ((*frame)->kind == FRAME_JIT && !is_named_by_runtime(*frame))
			TRY(choose(names, process, event, frame));
	}
	stack->frames = names->frames.items;
	return NULL;
}

/* The tracker keeps a process for a moment after its end, by when its files are complete. */
static bool has_ended(const struct jit_names *names, const struct named_process *process)
{
	const struct process *tracked =
		process_table_find(&names->tracker->processes, process->pid);

	return !tracked || tracked->jit != process->jit;
}

struct error *jit_names_review(struct jit_names *names, uint64_t time_ns)
{
	map_for_each(slot, &names->by_pid) {
		struct named_process *process = slot->pointer;

		if (has_ended(names, process)) {
			TRY_ALLOC(vector_push(&names->ended_pids, process->pid));
		} else if (process->variants.count && time_ns >= process->next_review_ns) {
			TRY(jit_catch_up(process->jit, time_ns));
			TRY(review(names, process));
			process->next_review_ns =
				time_ns + REVIEW_PAUSE_NS +
				process->variants.count * REVIEW_PAUSE_PER_FRAME_NS;
		}
	}
	while (names->ended_pids.count)
		TRY(retire(names, names->ended_pids.items[--names->ended_pids.count]));
	return NULL;
}

struct error *jit_names_flush(struct jit_names *names)
{
	map_for_each(slot, &names->by_pid)
		TRY(settle(names, slot->pointer));
	return NULL;
}

/* A reader knows a frame by its variant throughout a file, so no number may serve twice. */
void jit_names_forget_frames(struct jit_names *names)
{
	object_names_forget_frames(&names->objects);
	map_for_each(slot, &names->by_pid) {
		struct named_process *process = slot->pointer;

		vector_deinit(&process->variants);
		map_deinit(&process->current);
		if (process->jit->dump_file.is_open || process->jit->map_file.is_open)
			process->first_variant = ++names->last_variant;
	}
}

void jit_names_deinit(struct jit_names *names)
{
	map_for_each(slot, &names->by_pid)
		free_process(slot->pointer);
	object_names_deinit(&names->objects);
	map_deinit(&names->by_pid);
	map_deinit(&names->seen_pids);
	vector_deinit(&names->frames);
	vector_deinit(&names->ended_pids);
}
