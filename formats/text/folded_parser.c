/* Samples from folded stacks. A line is one sample, and its count is the sample's weight. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>

#include "formats/text/parser.h"

/* The marks of stackcollapse-perf.pl --all. */
static enum frame_kind take_kind(struct phrase *name)
{
	if (phrase_strip(name, "_[k]"))
		return FRAME_KERNEL;
	return phrase_strip(name, "_[j]") ? FRAME_JIT : FRAME_USER;
}

static struct error *add_frame(struct text_parser *parser, struct phrase name)
{
	enum frame_kind kind = take_kind(&name);
	struct text_level level = {
		.symbol = catalog_text(parser->catalog, name.start, name.length),
		.module = kind == FRAME_KERNEL ? MODULE_KERNEL : MODULE_UNKNOWN,
		/* A frame is known by its address, so each name needs one of its own. */
		.frame.address = hash_bytes(name.start, name.length) >> 16,
	};
	struct frame *frame;

	if (parser->frames.count == STACK_MAX_DEPTH)
		return error_new(E2BIG, "the stack at line %" PRIu64 " has more than %d frames",
				 parser->line_number, STACK_MAX_DEPTH);
	TRY_ALLOC(level.symbol);
	frame = text_parser_frame(parser, &level, kind);
	TRY_ALLOC(frame && vector_push(&parser->frames, frame));
	return NULL;
}

static struct error *make_frames(struct text_parser *parser, struct phrase stack)
{
	parser->frames.count = 0;
	while (stack.length) {
		const char *end = stack.start + stack.length, *name = end;

		/* Not memrchr(): a sanitizer would check the whole line for every frame. */
		while (name > stack.start && name[-1] != ';')
			name--;
		if (name < end)
			TRY(add_frame(parser, (struct phrase){ name, end - name }));
		stack.length = name - stack.start - (name > stack.start);
	}
	return NULL;
}

/* Nothing says whether the first name is a thread's, so it is a frame like the others. */
struct error *folded_parser_take(struct text_parser *parser, const char *line)
{
	const struct trigger trigger = { .name = catalog_string(parser->catalog, "samples"),
					 .perf_type = PERF_TYPE_RAW };
	struct event sample = { .sample = { .comm = catalog_string(parser->catalog, ""),
					    .cpu = UINT32_MAX } };
	struct folded_line folded;
	bool is_stack = syntax_folded(line, &folded);

	if (!*line || (*line == '#' && (line[1] == ' ' || !is_stack || !strchr(line, ';'))))
		return NULL;
	if (!is_stack) {
		text_parser_skip(parser, parser->line_number);
		return NULL;
	}
	parser->rounded_count += folded.is_rounded;
	if (!folded.weight)
		return NULL;
	TRY_ALLOC(trigger.name && sample.sample.comm);
	TRY(make_frames(parser, folded.stack));
	sample.sample.period = folded.weight;
	return text_parser_deliver(parser, &sample, &trigger);
}
