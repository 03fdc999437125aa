#include "runtimes/php/frames.h"

#include <stdio.h>

#include "core/text.h"

#define OWN_MODULE "[php]"
#define CUT_NAME "[outer PHP frames]"
#define UNKNOWN_NAME "[unknown PHP function]"

#define TEXT_SIZE (PHP_MAX_TEXT + 1)
#define NAME_SIZE (2 * TEXT_SIZE + 16)

/* A text ends at a NUL, after which the name of an anonymous class says where that is defined. */
static const char *copy_text(const struct php_text *text, char to[TEXT_SIZE])
{
	const size_t size = text->bytes ? MIN(text->size, PHP_MAX_TEXT) : 0;

	memcpy(to, text->bytes ?: "", size);
	to[size] = '\0';
	return to;
}

static const struct module *find_module(struct catalog *catalog, struct php_text *file)
{
	char path[TEXT_SIZE];

	if (!file->module)
		file->module = catalog_weak_module(
			catalog, file->bytes ? copy_text(file, path) : OWN_MODULE, NULL);
	return file->module;
}

static const char *make_name(const struct php_capture *capture, const struct php_call_entry *call,
			     char to[NAME_SIZE])
{
	const struct php_text *texts = capture->texts.items;
	char text[TEXT_SIZE], *end = to;

	if (call->name) {
		if (!texts[call->name].bytes ||
		    (call->class_name && !texts[call->class_name].bytes))
			return UNKNOWN_NAME;
		if (call->class_name)
			end = stpcpy(stpcpy(to, copy_text(&texts[call->class_name], text)), "::");
		copy_text(&texts[call->name], end);
		return to;
	}
	if (call->flags & PHP_CALL_IS_EVAL)
		return "{eval}";
	if (call->flags & PHP_CALL_IS_OUTERMOST)
		return "{main}";
	if (!texts[call->file].bytes)
		return UNKNOWN_NAME;
	snprintf(to, NAME_SIZE, "{include:%s}", text_basename(copy_text(&texts[call->file], text)));
	return to;
}

static struct error *add_frame(struct catalog *catalog, const struct module *module,
			       const char *name, const struct php_call_entry *call,
			       frame_list *frames)
{
	const uint64_t hash = hash_bytes(name, strlen(name));
	/* An internal function has no line to be known by. Several others may begin on one. */
	const uint64_t start = call->first_line ? (uint64_t)call->first_line << 32 : hash >> 16;
	const struct source_line line = { .file = module->path,
					  .line = call->line,
					  .start_line = call->first_line };
	struct symbol *symbol = catalog_symbol(catalog, module, name, start);
	struct frame *frame, key = { .module = module,
				     .offset = start + call->line,
				     .kind = FRAME_INTERPRETED,
				     .language = PHP_LANGUAGE,
				     .variant = (uint16_t)hash };

	TRY_ALLOC(symbol);
	for (;; key.variant++) {
		TRY_ALLOC(frame = catalog_frame(catalog, &key));
		if (!frame->symbol || frame->symbol == symbol)
			break;
	}
	if (!frame->symbol && call->first_line)
		TRY_ALLOC(catalog_set_lines(catalog, frame, &line, 1));
	frame->symbol = symbol;
	TRY_ALLOC(vector_push(frames, frame));
	return NULL;
}

static struct error *add_call(struct catalog *catalog, struct php_capture *capture,
			      struct php_call_entry call, frame_list *frames)
{
	struct php_text *file = &capture->texts.items[call.file];
	const struct module *module = find_module(catalog, file);
	char name[NAME_SIZE];

	TRY_ALLOC(module);
	if (!file->bytes)
		call.line = call.first_line = 0;
	return add_frame(catalog, module, make_name(capture, &call, name), &call, frames);
}

/*
 * The JIT's code saves its instruction in the frame only when it calls a function. A trace also
 * puts it in a register when it calls out of the JIT's code. At other times both are stale.
 */
static void doubt_instruction(struct php_capture *capture, const struct php_run *run,
			      enum php_runner runner, uint32_t *first_call)
{
	struct php_call_entry *call = &capture->calls.items[*first_call].entry;

	if (call->flags & PHP_CALL_IS_FRAMELESS && *first_call + 1 < run->end_call)
		call = &capture->calls.items[++*first_call].entry;
	if (!run->first_call &&
	    (runner == PHP_RUNNER_JIT || !(call->flags & PHP_CALL_HAS_TRACED_LINE)))
		call->line = 0;
}

struct error *php_frames_add(struct catalog *catalog, struct php_capture *capture,
			     const struct php_run *run, enum php_runner runner, frame_list *frames)
{
	const struct php_call *calls = capture->calls.items;
	uint32_t first = run->first_call;
	const struct module *own;

	if (runner != PHP_RUNNER_INTERPRETER && first < run->end_call)
		doubt_instruction(capture, run, runner, &first);
	for (uint32_t i = first; i < run->end_call; i++) {
		if (i > first &&
		    memcmp(&calls[i].entry, &calls[i - 1].entry, sizeof(calls[i].entry)) == 0) {
			struct frame *same = frames->items[frames->count - 1];

			TRY_ALLOC(vector_push(frames, same));
		} else {
			TRY(add_call(catalog, capture, calls[i].entry, frames));
		}
	}
	if (!run->is_cut)
		return NULL;
	TRY_ALLOC(own = catalog_module(catalog, OWN_MODULE, NULL));
	return add_frame(catalog, own, CUT_NAME, &(struct php_call_entry){ 0 }, frames);
}
