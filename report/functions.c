#include "report/functions.h"

#include <inttypes.h>

#include "core/cleanup.h"
#include "core/map.h"
#include "core/text.h"
#include "report/stable_name.h"

static bool find_number(struct functions *functions, const struct function *function,
			uint32_t *number)
{
	struct key key = { { (uintptr_t)function->name, function->kind == FRAME_KERNEL } };

	key.words[2] = (uintptr_t)function->file;
	if (functions->identity < FUNCTIONS_BY_NAME) {
		key.words[1] = (uintptr_t)function->symbol;
		key.words[3] = map_key(function->line, function->inlined);
	}
	/* Room comes first, so that no number is left without its function. */
	if (!vector_reserve(&functions->all, functions->all.count + 1) ||
	    !keys_number(&functions->keys, key, number))
		return false;
	return *number < functions->all.count || vector_push(&functions->all, *function);
}

static const char *intern_text(struct catalog *catalog, struct buffer *text)
{
	const char *string = buffer_string(text);

	return text->failed ? NULL : catalog_string(catalog, string);
}

/* Addresses without a name gather at their function's start, where that is known. */
static bool name_function(struct catalog *catalog, const struct frame *frame,
			  struct function *function)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	const struct symbol *symbol = function->symbol;
	const char *label = symbol_label(symbol);
	uint64_t offset = frame_code_offset(frame);

	if (label && *label) {
		function->name = catalog_string(catalog, label);
		return function->name;
	}
	if (symbol && symbol->start != SYMBOL_NO_START)
		offset = symbol->start;
	buffer_text(&name, text_basename(frame->module->path));
	buffer_text(&name, "+0x");
	buffer_hex(&name, offset, 0, 0);
	function->name = intern_text(catalog, &name);
	function->symbol = catalog_symbol(catalog, frame->module, NULL, offset);
	return function->name && function->symbol;
}

static void add_address_name(struct buffer *to, const struct frame *frame,
			     const struct source_line *source, const struct function *function)
{
	const struct symbol *symbol = function->symbol;
	uint64_t offset = frame_code_offset(frame);

	if (frame->kind == FRAME_INTERPRETED && source && source->file) {
		buffer_printf(to, "%s (%s:%" PRIu32 ")", function->name, source->file,
			      source->line);
		return;
	}
	buffer_printf(to, "%" PRIx64 " %s", offset, function->name);
	if (symbol->name && symbol->start <= offset)
		buffer_printf(to, "+0x%" PRIx64, offset - symbol->start);
}

static bool adapt_name(struct functions *functions, const struct frame *frame,
		       const struct source_line *source, struct function *function)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };

	if (functions->identity == FUNCTIONS_BY_ADDRESS)
		add_address_name(&name, frame, source, function);
	else if (functions->identity == FUNCTIONS_BY_STABLE_NAME)
		stable_name_add(&name, function->name);
	else
		return true;
	function->name = intern_text(functions->catalog, &name);
	return function->name;
}

static void set_place(enum function_identity identity, const struct source_line *source,
		      struct function *function)
{
	bool has_line = identity == FUNCTIONS_BY_LINE ||
			(identity == FUNCTIONS_BY_LANGUAGE_LINE && function->language);

	if (!has_line)
		return;
	function->file = source->file;
	function->line = source->line;
	function->start_line = source->start_line;
}

/* @source is NULL for a frame that has no lines. */
static bool add_level(struct functions *functions, const struct frame *frame,
		      const struct source_line *source)
{
	bool inlined = source && source->inlined;
	struct function function = {
		.module = frame->module,
		.symbol = inlined ? source->inlined : frame->symbol,
		.kind = frame->kind,
		.inlined = inlined,
		.language = frame->language,
	};
	uint32_t number;

	/*
	 * A language's function is one and the same, wherever its code is: interpreted or compiled.
	 */
	if (frame->language && function.symbol)
		function.module = function.symbol->module;
	if (source && source->file)
		set_place(functions->identity, source, &function);
	return name_function(functions->catalog, frame, &function) &&
	       adapt_name(functions, frame, source, &function) &&
	       find_number(functions, &function, &number) &&
	       vector_push(&functions->numbers, number);
}

static bool add_frame(struct functions *functions, const struct frame *frame)
{
	uint32_t level = frame->line_count;

	if (!add_level(functions, frame, level ? &frame->lines[--level] : NULL))
		return false;
	while (level && !functions->no_inline) {
		if (!add_level(functions, frame, &frame->lines[--level]))
			return false;
	}
	return true;
}

const uint32_t *functions_of_frame(struct functions *functions, const struct frame *frame,
				   uint32_t *count)
{
	struct function_run *run;

	if (!vector_extend(&functions->frame_runs, (size_t)frame->id + 1))
		return NULL;
	run = &functions->frame_runs.items[frame->id];
	if (!run->count) {
		run->start = functions->numbers.count;
		if (!add_frame(functions, frame))
			return NULL;
		run->count = functions->numbers.count - run->start;
	}
	*count = run->count;
	return &functions->numbers.items[run->start];
}

void functions_forget_frame(struct functions *functions, const struct frame *frame)
{
	if (frame->id < functions->frame_runs.count)
		functions->frame_runs.items[frame->id].count = 0;
}

bool functions_marker(struct functions *functions, const char *word, uint32_t *number)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	struct function marker = { .kind = FRAME_UNMAPPED };

	buffer_printf(&name, "[%s]", word);
	marker.name = intern_text(functions->catalog, &name);
	return marker.name && find_number(functions, &marker, number);
}

void functions_deinit(struct functions *functions)
{
	vector_deinit(&functions->all);
	keys_deinit(&functions->keys);
	vector_deinit(&functions->frame_runs);
	vector_deinit(&functions->numbers);
}
