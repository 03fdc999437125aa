#include "runtimes/ruby/frames.h"

#include "core/text.h"

#define OWN_MODULE "[ruby]"
#define CUT_NAME "[outer Ruby frames]"
#define UNKNOWN_NAME "[unknown Ruby method]"

#define TEXT_SIZE (RUBY_MAX_TEXT + 1)
#define NAME_SIZE (2 * TEXT_SIZE)

/* How far a C method's caller in Ruby is looked for. */
#define MAX_C_CALLERS 64

/*
 * A text that was not resident is mostly a constant of the interpreter, such as "<main>" in a new
 * child. One in the heap is not read afterwards, when it may be another's.
 */
static const char *read_text(const struct ruby_frames *maker, uint16_t number, char *to)
{
	const struct ruby_text *text = &maker->capture->texts.items[number];
	size_t size = 0;

	if (text->bytes)
		memcpy(to, text->bytes, size = text->size);
	else if (text->size && maker->image)
		size = image_read(maker->image, text->address - maker->bias, to, text->size);
	to[size] = '\0';
	return to;
}

static const struct module *find_module(const struct ruby_frames *maker, uint16_t path_number)
{
	struct ruby_text *text = &maker->capture->texts.items[path_number];
	char path[TEXT_SIZE];

	if (!text->module)
		text->module = catalog_weak_module(
			maker->catalog, *read_text(maker, path_number, path) ? path : OWN_MODULE,
			NULL);
	return text->module;
}

/* Moves past words such as "block (2 levels) in " in the label of code within a method. */
static const char *find_method_name(const char *label)
{
	const char *last_space = strrchr(label, ' ');

	return last_space ? last_space + 1 : label;
}

/* Code that handles an exception is shown as a part of the function that it is in. */
static const char *skip_handlers(const char *label)
{
	while (text_starts_with(label, "rescue in ") || text_starts_with(label, "ensure in "))
		label += strlen("rescue in ");
	return label;
}

/* As in the backtraces of Ruby 3.4. A class without a lasting name has one such as #<Class:0x1>. */
static void make_name(const struct ruby_frames *maker, const struct ruby_function *function,
		      char *name)
{
	char label_text[TEXT_SIZE], owner[TEXT_SIZE];
	const char *label = skip_handlers(read_text(maker, function->names.label, label_text));
	const char *method =
		function->type == RUBY_FUNCTION_METHOD || function->type == RUBY_FUNCTION_C_METHOD
			? label
			: find_method_name(label);

	read_text(maker, function->names.owner, owner);
	if (!*label || !*owner || *owner == '#') {
		strcpy(name, *label ? label : UNKNOWN_NAME);
		return;
	}
	name = mempcpy(name, label, method - label);
	name = stpcpy(name, owner);
	*name++ = function->names.is_singleton ? '.' : '#';
	strcpy(name, method);
}

/* Returns false without memory. */
static bool make_symbol(const struct ruby_frames *maker, struct ruby_function *function,
			const char *name)
{
	const struct module *module = find_module(maker, function->names.path);

	if (!module)
		return false;
	/* Several functions may begin on one line. */
	function->variant = (uint16_t)hash_bytes(name, strlen(name));
	function->symbol =
		catalog_symbol(maker->catalog, module, name, (uint64_t)function->first_line << 32);
	return function->symbol;
}

static bool is_taken(const struct frame *frame, const struct symbol *symbol, const char *file)
{
	return frame->symbol &&
	       (frame->symbol != symbol || (frame->line_count ? frame->lines->file : NULL) != file);
}

/* @file is NULL if the frame has no place in the source. */
static struct error *add_frame(struct catalog *catalog, const struct ruby_function *function,
			       const struct module *file, uint32_t line, frame_list *frames)
{
	struct symbol *symbol = function->symbol;
	const struct source_line place = { .file = file ? file->path : NULL,
					   .line = line,
					   .start_line = function->first_line };
	struct frame *frame, key = { .module = symbol->module,
				     .offset = symbol->start | line,
				     .kind = FRAME_INTERPRETED,
				     .language = LANGUAGE_RUBY,
				     .variant = function->variant };

	if (file && file != symbol->module)
		key.variant ^= (uint16_t)hash_bytes(file->path, strlen(file->path));
	while ((frame = catalog_frame(catalog, &key)) && is_taken(frame, symbol, place.file))
		key.variant++;
	TRY_ALLOC(frame && vector_push(frames, frame));
	if (!frame->symbol && file)
		TRY_ALLOC(catalog_set_lines(catalog, frame, &place, 1));
	frame->symbol = symbol;
	return NULL;
}

static bool is_handler(const struct ruby_capture *capture, size_t call)
{
	const uint8_t type = ruby_capture_function(capture, call)->type;

	return (type == RUBY_FUNCTION_RESCUE || type == RUBY_FUNCTION_ENSURE) &&
	       call + 1 < capture->calls.count;
}

/* The frame of @call is at the line of @at, which is that call or a handler within it. */
static struct error *add_call(const struct ruby_frames *maker, size_t call, size_t at,
			      frame_list *frames)
{
	const struct ruby_capture *capture = maker->capture;
	const size_t last = MIN(at + MAX_C_CALLERS, capture->calls.count - 1);
	struct ruby_function *function = ruby_capture_function(capture, call);
	const struct module *file = NULL;
	char name[NAME_SIZE];
	uint16_t path;

	if (!function->symbol) {
		make_name(maker, function, name);
		TRY_ALLOC(make_symbol(maker, function, name));
	}
	while (at < last && !ruby_capture_is_bytecode(capture, at))
		at++;
	path = ruby_capture_function(capture, at)->names.path;
	if (path)
		TRY_ALLOC(file = find_module(maker, path));
	return add_frame(maker->catalog, function, file, capture->calls.items[at].line, frames);
}

struct error *ruby_frames_add(const struct ruby_frames *maker, size_t first, size_t end,
			      frame_list *frames)
{
	const struct ruby_capture *capture = maker->capture;
	struct ruby_function cut = { 0 };

	for (size_t call = first; call < end; call++) {
		size_t at = call;

		if (!capture->calls.items[call].function || is_handler(capture, call))
			continue;
		while (at && is_handler(capture, at - 1))
			at--;
		TRY(add_call(maker, call, at, frames));
	}
	if (end < capture->calls.count || !ruby_capture_is_cut(capture))
		return NULL;
	TRY_ALLOC(make_symbol(maker, &cut, CUT_NAME));
	return add_frame(maker->catalog, &cut, NULL, 0, frames);
}
