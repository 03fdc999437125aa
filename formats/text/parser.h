/* What the parsers of script text and of folded stacks share. Each takes one line at a time. */
#pragma once

#include "core/buffer.h"
#include "core/catalog.h"
#include "core/map.h"
#include "core/stage.h"
#include "formats/text/syntax.h"

/* All zeros but for @catalog and @stage is one at the start. */
struct text_parser {
	struct catalog *catalog;
	struct stage *stage;
	uint64_t line_number;
	uint64_t sample_count;
	uint64_t skipped_count, first_skipped; /* lines that made no sense */
	uint64_t rounded_count;

	struct map triggers; /* from an interned name to its id plus one */
	struct map starts;   /* from a symbol without a start to the first seen with one */
	VECTOR(struct frame *) frames;

	/* The sample of script text that is being read, and its frame that may still get lines. */
	struct event sample;
	struct trigger trigger;
	uint64_t heading_number; /* 0 if there is no such sample */
	bool is_certain;	 /* its heading could be nothing else */
	struct buffer leaf;	 /* what followed the heading on its line */
	VECTOR(struct text_level) levels;
	VECTOR(struct source_line) lines;
};

/* One line of a call chain, with its names interned. */
struct text_level {
	struct frame_line frame;
	const char *symbol; /* or NULL */
	const char *module;
	const char *file; /* or NULL */
	uint32_t line;
};

MUST_CHECK struct error *script_parser_take(struct text_parser *parser, const char *line);
MUST_CHECK struct error *script_parser_finish(struct text_parser *parser);
MUST_CHECK struct error *folded_parser_take(struct text_parser *parser, const char *line);

void text_parser_skip(struct text_parser *parser, uint64_t line_number);

/* The frame of @level, with the function that it names; or NULL without memory. */
struct frame *text_parser_frame(struct text_parser *parser, const struct text_level *level,
				enum frame_kind kind);

/* Passes on @sample with the parser's @frames, after @trigger if that is new. */
MUST_CHECK struct error *text_parser_deliver(struct text_parser *parser, struct event *sample,
					     const struct trigger *trigger);

void text_parser_deinit(struct text_parser *parser);
