#include "formats/recording/interner.h"

struct interned_string {
	uint32_t number;
	char text[];
};

static uint32_t fail(struct interner *interner)
{
	interner->failed = true;
	return 0;
}

static bool string_matches(const void *item, const void *key)
{
	return strcmp(((const struct interned_string *)item)->text, key) == 0;
}

uint32_t interner_string(struct interner *interner, const char *text)
{
	struct interner_span *span = &interner->span;
	struct interned_string *string;
	uint64_t hash;
	size_t size;

	if (!text)
		return 0;
	size = strlen(text) + 1;
	hash = hash_bytes(text, size);
	string = table_find(&span->strings, hash, string_matches, text);
	if (string)
		return string->number;
	string = arena_alloc(&span->arena, sizeof(*string) + size);
	if (!string || !table_add(&span->strings, hash, string))
		return fail(interner);
	memcpy(string->text, text, size);
	string->number = span->strings.count;
	chunk_writer_text(chunk_writer_begin(interner->chunks, LANE_STRINGS, RECORD_STRING), text);
	chunk_writer_end(interner->chunks, LANE_STRINGS);
	return string->number;
}

uint32_t interner_module(struct interner *interner, const struct module *module)
{
	struct interner_span *span = &interner->span;
	struct buffer *to;
	uint32_t path;

	if (!module)
		return 0;
	if (!vector_extend(&span->modules, (size_t)module->id + 1))
		return fail(interner);
	if (span->modules.items[module->id])
		return span->modules.items[module->id];
	path = interner_string(interner, module->path);
	to = chunk_writer_begin(interner->chunks, LANE_STRINGS, RECORD_MODULE);
	buffer_varint(to, path);
	chunk_writer_build_id(to, &module->build_id);
	chunk_writer_end(interner->chunks, LANE_STRINGS);
	return span->modules.items[module->id] = ++span->module_count;
}

static void write_thread(struct interner *interner, const struct event *event)
{
	uint32_t comm = interner_string(interner, event->sample.comm);
	uint32_t cgroup = interner_string(interner, event->sample.cgroup);
	struct buffer *to = chunk_writer_begin(interner->chunks, LANE_STRINGS, RECORD_THREAD);

	buffer_varint(to, event->pid);
	buffer_zigzag(to, (int32_t)(event->tid - event->pid));
	buffer_varint(to, comm);
	buffer_varint(to, cgroup);
	chunk_writer_end(interner->chunks, LANE_STRINGS);
}

struct interned_thread *interner_thread(struct interner *interner, const struct event *event)
{
	struct interner_span *span = &interner->span;
	const struct sample *sample = &event->sample;
	uint64_t key = map_key(event->pid, event->tid);
	struct interned_thread *thread = map_get(&span->threads, key);

	if (likely(thread && thread->comm == sample->comm && thread->cgroup == sample->cgroup))
		return thread;
	thread = arena_alloc(&span->arena, sizeof(*thread));
	if (!thread || !map_set(&span->threads, key, thread)) {
		fail(interner);
		return NULL;
	}
	*thread = (struct interned_thread){
		.comm = sample->comm,
		.cgroup = sample->cgroup,
		.number = ++span->thread_count,
	};
	write_thread(interner, event);
	return thread;
}

uint32_t interner_symbol(struct interner *interner, const struct symbol *symbol)
{
	struct interner_span *span = &interner->span;
	struct buffer *to;

	if (!symbol)
		return 0;
	if (!vector_extend(&span->symbols, (size_t)symbol->id + 1))
		return fail(interner);
	if (span->symbols.items[symbol->id])
		return span->symbols.items[symbol->id];
	to = chunk_writer_begin(interner->chunks, LANE_SYMBOLS, RECORD_SYMBOL);
	buffer_varint(to, symbol->start + 1);
	buffer_varint(to, interner_module(interner, symbol->module));
	buffer_varint(to, symbol->name != NULL);
	if (symbol->name)
		chunk_writer_text(to, symbol->name);
	chunk_writer_end(interner->chunks, LANE_SYMBOLS);
	return span->symbols.items[symbol->id] = ++span->symbol_count;
}

/* Past the limit the innermost lines go, because the last is that of the frame's function. */
static uint32_t first_kept_line(const struct frame *frame)
{
	return frame->line_count - MIN(frame->line_count, RECORD_MAX_LINES);
}

void interner_add_name(struct interner *interner, struct buffer *to, const struct frame *frame,
		       struct name_references *references)
{
	chunk_writer_reference(to, interner_symbol(interner, frame->symbol), &references->symbol);
	buffer_varint(to, frame->line_count - first_kept_line(frame));
	for (uint32_t i = first_kept_line(frame); i < frame->line_count; i++) {
		const struct source_line *line = &frame->lines[i];

		chunk_writer_reference(to, interner_symbol(interner, line->inlined),
				       &references->symbol);
		chunk_writer_reference(to, interner_string(interner, line->file),
				       &references->file);
		buffer_varint(to, line->line);
	}
}

static bool has_start_lines(const struct frame *frame)
{
	for (uint32_t i = first_kept_line(frame); i < frame->line_count; i++) {
		if (frame->lines[i].start_line)
			return true;
	}
	return false;
}

void interner_add_start_lines(struct buffer *to, const struct frame *frame)
{
	if (!has_start_lines(frame))
		return;
	for (uint32_t i = first_kept_line(frame); i < frame->line_count; i++)
		buffer_zigzag(to, (int32_t)(frame->lines[i].line - frame->lines[i].start_line));
}

static uint32_t write_frame(struct interner *interner, const struct frame *frame)
{
	struct buffer *to = chunk_writer_begin(interner->chunks, LANE_FRAMES, RECORD_FRAME);
	const struct symbol *symbol = frame->symbol;
	bool has_start = symbol && symbol->start != SYMBOL_NO_START;

	buffer_varint(to, frame->kind | frame->method << TRAITS_METHOD_SHIFT |
				  (frame->is_return ? TRAITS_IS_RETURN : 0) |
				  frame->language << TRAITS_LANGUAGE_SHIFT |
				  frame->machinery << TRAITS_MACHINERY_SHIFT);
	buffer_varint(to, interner_module(interner, frame->module));
	interner_add_name(interner, to, frame, &interner->span.frame_names);
	buffer_varint(to, frame->offset - (has_start ? symbol->start : 0));
	if (frame->variant || has_start_lines(frame))
		buffer_varint(to, frame->variant);
	interner_add_start_lines(to, frame);
	chunk_writer_end(interner->chunks, LANE_FRAMES);
	return ++interner->span.frame_count;
}

static uint32_t intern_frame(struct interner *interner, const struct frame *frame)
{
	struct interned_frame *interned;

	if (!vector_extend(&interner->frames, (size_t)frame->id + 1))
		return fail(interner);
	interned = &interner->frames.items[frame->id];
	if (unlikely(!interned->number))
		*interned = (struct interned_frame){ write_frame(interner, frame), true };
	return interned->number;
}

uint32_t interner_frame_to_rename(struct interner *interner, const struct frame *frame)
{
	struct frame unnamed = *frame;

	if (frame->id >= interner->frames.count || !interner->frames.items[frame->id].is_in_file)
		return 0;
	/*
	 * Definitions go to the front of their chunk, but a name must keep its place among the
	 * events.
	 */
	unnamed.symbol = NULL;
	unnamed.line_count = 0;
	return intern_frame(interner, &unnamed);
}

/* 0 if the span has no such step yet. */
static uint32_t find_step(const struct interner_span *span, uint32_t caller, uint32_t frame)
{
	const struct frame_steps *steps = &span->steps.items[frame];

	if (!steps->first_code || steps->first_caller == caller)
		return steps->first_code;
	return map_get_number(&span->later_codes, map_key(caller, frame));
}

static bool keep_step(struct interner_span *span, uint32_t caller, uint32_t frame)
{
	uint32_t code = STEP_FIRST_CALLEE + span->steps.items[caller].callee_count++;
	struct frame_steps *steps = &span->steps.items[frame];

	if (steps->first_code)
		return map_set_number(&span->later_codes, map_key(caller, frame), code);
	steps->first_caller = caller;
	steps->first_code = code;
	return true;
}

/* Most frames have few callees, so a callee's rank takes far fewer bits than its number. */
static bool add_step(struct interner_span *span, struct buffer *to, uint32_t caller, uint32_t frame)
{
	uint32_t code = find_step(span, caller, frame);

	if (code) {
		buffer_varint(to, code);
		return true;
	}
	if (frame == span->highest_chained_frame + 1) {
		buffer_varint(to, STEP_NEXT);
	} else {
		buffer_varint(to, STEP_NUMBER);
		buffer_varint(to, frame);
	}
	span->highest_chained_frame = MAX(span->highest_chained_frame, frame);
	return keep_step(span, caller, frame);
}

/* Writes the nodes from @first on, each of which is the parent of the next. */
static void write_chain(struct interner *interner, uint32_t first)
{
	struct buffer *to = chunk_writer_begin(interner->chunks, LANE_CHAINS, RECORD_CHAIN);
	const struct chains *chains = &interner->span.chains;
	uint32_t parent = chains_node(chains, first)->parent;
	uint32_t caller = parent ? chains_node(chains, parent)->item : 0;

	buffer_varint(to, parent);
	buffer_varint(to, chains->nodes.count - first + 1);
	for (uint32_t chain = first; chain <= chains->nodes.count; chain++) {
		uint32_t frame = chains_node(chains, chain)->item;

		if (!add_step(&interner->span, to, caller, frame))
			fail(interner);
		caller = frame;
	}
	chunk_writer_end(interner->chunks, LANE_CHAINS);
}

static size_t shared_depth(const struct recent_stack *recent, const struct stack *stack)
{
	size_t limit = MIN(recent->steps.count, stack->depth), depth = 0;

	while (depth < limit &&
	       recent->steps.items[depth].frame == stack->frames[stack->depth - 1 - depth])
		depth++;
	return depth;
}

uint32_t interner_chain(struct interner *interner, uint32_t tid, const struct stack *stack,
			bool *is_new)
{
	struct interner_span *span = &interner->span;
	struct recent_stack *recent = &span->recent_stacks[tid % INTERNER_RECENT_STACKS];
	uint32_t known_count = span->chains.nodes.count;
	size_t depth = shared_depth(recent, stack);
	uint32_t chain = depth ? recent->steps.items[depth - 1].chain : CHAIN_EMPTY;

	*is_new = false;
	recent->steps.count = depth;
	if (!vector_reserve(&recent->steps, stack->depth))
		return fail(interner);
	/* In a loop of their own, the frames' look-ups wait for memory together. */
	for (size_t i = depth; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[stack->depth - 1 - i];

		recent->steps.items[i] =
			(struct recent_frame){ frame, intern_frame(interner, frame) };
	}
	for (; depth < stack->depth; depth++) {
		struct recent_frame *step = &recent->steps.items[depth];

		chain = step->chain = chains_extend(&span->chains, chain, step->number);
		if (!chain)
			return fail(interner);
	}
	recent->steps.count = depth;
	if (!vector_extend(&span->steps, (size_t)span->frame_count + 1))
		return fail(interner);
	*is_new = chain > known_count;
	if (*is_new)
		write_chain(interner, known_count + 1);
	return chain;
}

size_t interner_count(const struct interner *interner)
{
	const struct interner_span *span = &interner->span;

	return span->strings.count + span->module_count + span->thread_count + span->symbol_count +
	       span->frame_count + span->chains.nodes.count;
}

void interner_restart(struct interner *interner)
{
	struct interner_span *span = &interner->span;

	arena_deinit(&span->arena);
	table_deinit(&span->strings);
	map_deinit(&span->threads);
	vector_deinit(&span->modules);
	vector_deinit(&span->symbols);
	chains_deinit(&span->chains);
	vector_deinit(&span->steps);
	map_deinit(&span->later_codes);
	for (size_t i = 0; i < INTERNER_RECENT_STACKS; i++)
		vector_deinit(&span->recent_stacks[i].steps);
	memset(span, 0, sizeof(*span));
	vector_for_each(frame, &interner->frames)
		frame->number = 0;
}

void interner_forget_frames(struct interner *interner)
{
	vector_deinit(&interner->frames);
}

void interner_deinit(struct interner *interner)
{
	interner_forget_frames(interner);
	interner_restart(interner);
}
