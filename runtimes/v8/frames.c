#include "runtimes/v8/frames.h"

#include <inttypes.h>

#define UNKNOWN_NAME "[unknown JavaScript function]"

/* Its line tells an anonymous function from the others of its script. */
static struct error *find_symbol(struct v8_frames *maker, struct v8_function *function)
{
	const struct v8_script *script = function->script;
	const struct module *module =
		script ? script->module : catalog_module(maker->catalog, V8_OWN_MODULE, NULL);
	char anonymous[sizeof("<anonymous:4294967295>")] = "<anonymous>";

	TRY_ALLOC(module);
	function->first_line = script ? v8_script_line(script, function->start) : 0;
	function->is_complete = !script || script->line_starts;
	if (function->first_line)
		snprintf(anonymous, sizeof(anonymous), "<anonymous:%" PRIu32 ">",
			 function->first_line);
	function->symbol =
		catalog_symbol(maker->catalog, module, *function->name ? function->name : anonymous,
			       (uint64_t)function->start << 32);
	TRY_ALLOC(function->symbol);
	return NULL;
}

static struct error *add_frame(struct catalog *catalog, struct symbol *symbol, uint32_t first_line,
			       uint32_t line, frame_list *frames)
{
	const struct source_line place = { NULL, symbol->module->path, line, first_line };
	struct frame *frame, key = {
		symbol->module,
		symbol->start | line,
		FRAME_INTERPRETED,
		.language = LANGUAGE_JAVASCRIPT,
		.variant = (uint16_t)hash_pair(hash_bytes(symbol->name, strlen(symbol->name)),
					       first_line),
	};

	while ((frame = catalog_frame(catalog, &key)) && frame->symbol && frame->symbol != symbol)
		key.variant++;
	TRY_ALLOC(frame && vector_push(frames, frame));
	if (!frame->symbol && first_line)
		TRY_ALLOC(catalog_set_lines(catalog, frame, &place, 1));
	frame->symbol = symbol;
	return NULL;
}

struct error *v8_frames_add_label(struct v8_frames *maker, const char *label, frame_list *frames)
{
	const struct module *module = catalog_module(maker->catalog, V8_OWN_MODULE, NULL);
	struct symbol *symbol = module ? catalog_symbol(maker->catalog, module, label, 0) : NULL;

	TRY_ALLOC(symbol);
	return add_frame(maker->catalog, symbol, 0, 0, frames);
}

struct error *v8_frames_add(struct v8_frames *maker, struct v8_function *function,
			    uint32_t position, frame_list *frames)
{
	struct v8_recent_frame *recent =
		&maker->recent[hash_pair((uintptr_t)function, position) % V8_RECENT_FRAMES];

	if (!function)
		return v8_frames_add_label(maker, UNKNOWN_NAME, frames);
	if (recent->function == function && recent->position == position) {
		TRY_ALLOC(vector_push(frames, recent->frame));
		return NULL;
	}
	if (!function->is_complete)
		TRY(find_symbol(maker, function));
	TRY(add_frame(maker->catalog, function->symbol, function->first_line,
		      function->script ? v8_script_line(function->script, position) : 0, frames));
	if (function->is_complete)
		*recent = (struct v8_recent_frame){ function, position,
						    frames->items[frames->count - 1] };
	return NULL;
}

/* A call is listed before those that were inlined into it, so the indexes fall on the way out. */
struct error *v8_frames_add_code(struct v8_frames *maker, const struct v8_code *code,
				 struct v8_position position, frame_list *frames)
{
	for (uint32_t most = code->inlining_count; position.inlining;) {
		const struct v8_inlining *inlining;

		if (position.inlining > most)
			return v8_frames_add(maker, code->function, V8_NO_POSITION, frames);
		most = position.inlining - 1;
		inlining = &code->inlinings[most];
		TRY(v8_frames_add(maker, inlining->function, position.source, frames));
		position = inlining->call;
	}
	return v8_frames_add(maker, code->function, position.source, frames);
}
