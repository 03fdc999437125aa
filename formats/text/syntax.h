/*
 * What single lines of script text and of folded stacks say. Names may hold spaces, colons and
 * parentheses, so each line is taken apart from the one place that is unmistakable.
 */
#pragma once

#include "core/base.h"

/* A part of a line. An absent one has no length. */
struct phrase {
	const char *start;
	size_t length;
};

/* "comm pid/tid [cpu] time: period event: rest", of which -F may have left out any. */
struct heading_line {
	struct phrase comm, event;
	uint32_t pid, tid, cpu;
	uint64_t time_ns, period;
	bool has_time, has_period;
	const char *rest;
};

/* "address symbol+0xoffset (module)" */
struct frame_line {
	uint64_t address;
	struct phrase symbol, module;
	uint64_t symbol_offset;
	bool has_symbol_offset;
	bool is_inlined;
};

/* "  file:line", under a frame. */
struct position_line {
	struct phrase file; /* absent if perf did not know it */
	uint32_t line;
	bool is_inlined;
};

/* "root;caller;leaf weight" */
struct folded_line {
	struct phrase stack;
	uint64_t weight;
	bool is_rounded;
};

/* Any line gives some heading. Returns whether it has the time or the event of a real one. */
bool syntax_heading(const char *line, struct heading_line *heading);

bool syntax_frame(const char *line, struct frame_line *frame);
bool syntax_position(const char *line, struct position_line *position);
bool syntax_folded(const char *line, struct folded_line *folded);

/* If @phrase ends in @suffix, takes that off. */
bool phrase_strip(struct phrase *phrase, const char *suffix);
