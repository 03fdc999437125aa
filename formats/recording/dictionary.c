#include "formats/recording/dictionary.h"

enum frame_mark {
	MARK_SEEN = 1 << 0,
	/* An earlier pass has given it its final name, which an older one must not replace. */
	MARK_SETTLED = 1 << 1,
	MARK_HANDED_OUT = 1 << 2,
};

/* Whether the record is sound, and @count definitions leave room for it. */
static bool admit(struct cursor *from, size_t count)
{
	from->failed |= count >= SPAN_MAX_DEFINITIONS;
	return !from->failed;
}

static const char *string_of(const struct dictionary_span *span, uint32_t number)
{
	return number ? span->strings.items[number - 1] : NULL;
}

const char *dictionary_string(const struct dictionary *dictionary, struct cursor *from)
{
	const struct dictionary_span *span = &dictionary->span;

	return string_of(span, chunk_reader_number(from, span->strings.count));
}

const struct module *dictionary_module(const struct dictionary *dictionary, struct cursor *from)
{
	uint32_t number = chunk_reader_number(from, dictionary->span.modules.count);

	return number ? dictionary->span.modules.items[number - 1] : NULL;
}

struct symbol *dictionary_symbol(const struct dictionary *dictionary, struct cursor *from)
{
	uint32_t number = chunk_reader_number(from, dictionary->span.symbols.count);

	return number ? dictionary->span.symbols.items[number - 1] : NULL;
}

static struct error *define_string(struct dictionary *dictionary, struct cursor *from)
{
	const char *text = chunk_reader_text(from);

	if (!admit(from, dictionary->span.strings.count))
		return NULL;
	text = catalog_string(dictionary->catalog, text);
	TRY_ALLOC(text && vector_push(&dictionary->span.strings, text));
	return NULL;
}

static struct error *define_module(struct dictionary *dictionary, struct cursor *from)
{
	const char *path = dictionary_string(dictionary, from);
	struct build_id build_id = chunk_reader_build_id(from);
	const struct module *module;

	from->failed |= !path;
	if (!admit(from, dictionary->span.modules.count))
		return NULL;
	module = catalog_module(dictionary->catalog, path, &build_id);
	TRY_ALLOC(module && vector_push(&dictionary->span.modules, module));
	return NULL;
}

static struct error *define_thread(struct dictionary *dictionary, struct cursor *from)
{
	struct defined_thread thread = { .pid = chunk_reader_number(from, UINT32_MAX) };

	thread.tid = thread.pid + (uint32_t)cursor_zigzag(from);
	thread.comm = dictionary_string(dictionary, from);
	thread.cgroup = dictionary_string(dictionary, from);
	if (admit(from, dictionary->span.threads.count))
		TRY_ALLOC(vector_push(&dictionary->span.threads, thread));
	return NULL;
}

static struct error *define_symbol(struct dictionary *dictionary, struct cursor *from)
{
	uint64_t start = cursor_varint(from) - 1;
	const struct module *module = dictionary_module(dictionary, from);
	const char *name = chunk_reader_number(from, true) ? chunk_reader_text(from) : NULL;
	struct symbol *symbol;

	from->failed |= !module;
	if (!admit(from, dictionary->span.symbols.count))
		return NULL;
	symbol = catalog_symbol(dictionary->catalog, module, name, start);
	TRY_ALLOC(symbol && vector_push(&dictionary->span.symbols, symbol));
	return NULL;
}

static struct symbol *read_symbol(const struct dictionary_span *span, struct cursor *from,
				  struct name_references *references)
{
	uint32_t number = chunk_reader_reference(from, span->symbols.count, &references->symbol);

	return number ? span->symbols.items[number - 1] : NULL;
}

/* Reads a symbol and lines into @name. The lines are valid until the next call. */
static void read_name(struct dictionary *dictionary, struct cursor *from,
		      struct name_references *references, struct frame *name)
{
	const struct dictionary_span *span = &dictionary->span;

	name->symbol = read_symbol(span, from, references);
	name->line_count = chunk_reader_number(from, RECORD_MAX_LINES);
	name->lines = dictionary->lines;
	for (uint32_t i = 0; i < name->line_count; i++) {
		struct source_line *line = &dictionary->lines[i];

		line->inlined = read_symbol(span, from, references);
		line->file = string_of(
			span, chunk_reader_reference(from, span->strings.count, &references->file));
		line->line = chunk_reader_number(from, UINT32_MAX);
	}
}

/* For the name that was read last. A record may end before them. */
static void read_start_lines(struct dictionary *dictionary, struct cursor *from, uint32_t count)
{
	bool are_there = cursor_left(from);

	for (struct source_line *line = dictionary->lines; count--; line++)
		line->start_line = are_there ? line->line - (uint32_t)cursor_zigzag(from) : 0;
}

static bool same_lines(const struct frame *a, const struct frame *b)
{
	if (a->line_count != b->line_count)
		return false;
	for (uint32_t i = 0; i < a->line_count; i++) {
		if (a->lines[i].inlined != b->lines[i].inlined ||
		    a->lines[i].file != b->lines[i].file || a->lines[i].line != b->lines[i].line ||
		    a->lines[i].start_line != b->lines[i].start_line)
			return false;
	}
	return true;
}

/* Gives @frame the parts that @name has. */
static struct error *apply_name(struct dictionary *dictionary, struct frame *frame,
				const struct frame *name, struct frame **renamed)
{
	uint8_t marks = dictionary->marks.items[frame->id];
	bool is_settled = marks & MARK_SETTLED;
	bool takes_symbol =
		name->symbol && name->symbol != frame->symbol && !(is_settled && frame->symbol);
	bool takes_lines =
		name->line_count && !same_lines(frame, name) && !(is_settled && frame->line_count);

	if (takes_symbol)
		frame->symbol = name->symbol;
	if (takes_lines)
		TRY_ALLOC(catalog_set_lines(dictionary->catalog, frame, name->lines,
					    name->line_count));
	if ((takes_symbol || takes_lines) && (marks & MARK_HANDED_OUT))
		*renamed = frame;
	return NULL;
}

static bool mark_seen(struct dictionary *dictionary, const struct frame *frame)
{
	bool is_settled = (frame->symbol || frame->line_count) && !dictionary->replaces_names;

	if (!vector_extend(&dictionary->marks, (size_t)frame->id + 1))
		return false;
	if (!dictionary->marks.items[frame->id])
		dictionary->marks.items[frame->id] = MARK_SEEN | (is_settled ? MARK_SETTLED : 0);
	return true;
}

static uint8_t language_of(uint64_t traits)
{
	bool is_interpreted = (traits & TRAITS_FIELD_MASK) == FRAME_INTERPRETED;

	return (traits >> TRAITS_LANGUAGE_SHIFT) % LANGUAGE_LIMIT
		       ?: is_interpreted * TRAITS_DEFAULT_LANGUAGE;
}

static struct error *define_frame(struct dictionary *dictionary, struct cursor *from,
				  struct frame **renamed)
{
	struct dictionary_span *span = &dictionary->span;
	uint64_t traits = cursor_varint(from);
	struct frame key = {
		.kind = traits & TRAITS_FIELD_MASK,
		.method = traits >> TRAITS_METHOD_SHIFT & TRAITS_FIELD_MASK,
		.language = language_of(traits),
		.is_return = traits & TRAITS_IS_RETURN,
		.module = dictionary_module(dictionary, from),
	};
	struct frame *frame;

	read_name(dictionary, from, &span->frame_names, &key);
	key.offset = cursor_varint(from);
	if (key.symbol && key.symbol->start != SYMBOL_NO_START)
		key.offset += key.symbol->start;
	if (cursor_left(from))
		key.variant = cursor_varint(from);
	read_start_lines(dictionary, from, key.line_count);
	from->failed |=
		!key.module || key.kind >= FRAME_KIND_COUNT || key.method >= FRAME_METHOD_COUNT;
	if (!admit(from, span->frames.count))
		return NULL;
	frame = catalog_frame(dictionary->catalog, &key);
	TRY_ALLOC(frame && mark_seen(dictionary, frame) &&
		  vector_push(&span->frames, (struct defined_frame){ .frame = frame }));
	if (!frame->machinery)
		frame->machinery = traits >> TRAITS_MACHINERY_SHIFT & TRAITS_MACHINERY_MASK;
	return apply_name(dictionary, frame, &key, renamed);
}

struct error *dictionary_rename(struct dictionary *dictionary, struct cursor *from,
				struct event_context *context, struct frame **renamed)
{
	const struct dictionary_span *span = &dictionary->span;
	uint32_t number = chunk_reader_reference(from, span->frames.count, &context->named_frame);
	struct frame name = { 0 };

	*renamed = NULL;
	read_name(dictionary, from, &context->names, &name);
	read_start_lines(dictionary, from, name.line_count);
	from->failed |= !number;
	if (from->failed)
		return NULL;
	return apply_name(dictionary, span->frames.items[number - 1].frame, &name, renamed);
}

/* A list has room up to the next power of two. A full one moves to the end of all lists. */
static bool add_callee(struct dictionary_span *span, struct callee_list *list, uint32_t frame)
{
	if (!(list->count & (list->count - 1))) {
		size_t start = span->callees.count;

		if (!vector_extend(&span->callees, start + MAX(2 * (size_t)list->count, 1)))
			return false;
		memcpy(&span->callees.items[start], &span->callees.items[list->start],
		       list->count * sizeof(frame));
		list->start = start;
	}
	span->callees.items[list->start + list->count++] = frame;
	return true;
}

/* Reads the number of the frame that @caller calls; 0 if the record names none. */
static struct error *read_step(struct dictionary_span *span, struct cursor *from, uint32_t caller,
			       uint32_t *frame)
{
	struct callee_list *list = caller ? &span->frames.items[caller - 1].callees : &span->roots;
	uint32_t code = chunk_reader_number(from, UINT32_MAX);

	if (code >= STEP_FIRST_CALLEE) {
		uint32_t rank = code - STEP_FIRST_CALLEE;

		*frame = rank < list->count ? span->callees.items[list->start + rank] : 0;
		return NULL;
	}
	*frame = code == STEP_NEXT ? span->highest_chained_frame + 1
				   : chunk_reader_number(from, UINT32_MAX);
	if (!*frame || *frame > span->frames.count) {
		*frame = 0;
		return NULL;
	}
	span->highest_chained_frame = MAX(span->highest_chained_frame, *frame);
	TRY_ALLOC(add_callee(span, list, *frame));
	return NULL;
}

static struct error *define_chain(struct dictionary_span *span, struct cursor *from)
{
	uint32_t parent = chunk_reader_number(from, span->chains.count);
	struct defined_chain chain =
		parent ? span->chains.items[parent - 1] : (struct defined_chain){ 0 };
	uint32_t count = chunk_reader_number(from, STACK_MAX_DEPTH - chain.depth);

	from->failed |= !count;
	chain.was_expanded = false;
	for (uint32_t i = 0; i < count; i++) {
		TRY(read_step(span, from, chain.frame_number, &chain.frame_number));
		from->failed |= !chain.frame_number;
		if (!admit(from, span->chains.count))
			return NULL;
		chain.parent = parent;
		chain.depth++;
		TRY_ALLOC(vector_push(&span->chains, chain));
		parent = span->chains.count;
	}
	TRY_ALLOC(vector_push(&span->run_ends, parent));
	return NULL;
}

struct error *dictionary_define(struct dictionary *dictionary, uint64_t type, struct cursor *from,
				struct frame **renamed)
{
	*renamed = NULL;
	switch (type) {
	case RECORD_STRING:
		return define_string(dictionary, from);
	case RECORD_MODULE:
		return define_module(dictionary, from);
	case RECORD_THREAD:
		return define_thread(dictionary, from);
	case RECORD_SYMBOL:
		return define_symbol(dictionary, from);
	case RECORD_FRAME:
		return define_frame(dictionary, from, renamed);
	case RECORD_CHAIN:
		return define_chain(&dictionary->span, from);
	default:
		return NULL;
	}
}

uint32_t dictionary_take_run(struct dictionary *dictionary)
{
	struct dictionary_span *span = &dictionary->span;

	return span->used_runs < span->run_ends.count ? span->run_ends.items[span->used_runs++] : 0;
}

struct error *dictionary_expand(struct dictionary *dictionary, uint32_t chain, struct stack *stack)
{
	const struct defined_frame *frames = dictionary->span.frames.items;
	struct defined_chain *chains = dictionary->span.chains.items;

	stack->depth = chain ? chains[chain - 1].depth : 0;
	TRY_ALLOC(vector_reserve(&dictionary->stack, stack->depth));
	stack->frames = dictionary->stack.items;
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct defined_chain *node = &chains[chain - 1];
		struct frame *frame = frames[node->frame_number - 1].frame;

		if (unlikely(!node->was_expanded)) {
			node->was_expanded = true;
			dictionary->marks.items[frame->id] |= MARK_HANDED_OUT;
		}
		dictionary->stack.items[i] = frame;
		chain = node->parent;
	}
	return NULL;
}

void dictionary_restart(struct dictionary *dictionary)
{
	struct dictionary_span *span = &dictionary->span;

	vector_deinit(&span->strings);
	vector_deinit(&span->modules);
	vector_deinit(&span->threads);
	vector_deinit(&span->symbols);
	vector_deinit(&span->frames);
	vector_deinit(&span->chains);
	vector_deinit(&span->run_ends);
	vector_deinit(&span->callees);
	*span = (struct dictionary_span){ 0 };
}

void dictionary_deinit(struct dictionary *dictionary)
{
	dictionary_restart(dictionary);
	vector_deinit(&dictionary->marks);
	vector_deinit(&dictionary->stack);
}
