/* What a command chooses about the stages. */
#pragma once

#include <stdatomic.h>

#include "core/stack.h"
#include "modules/image.h"

/* When to look for the inlined functions and lines of the frames that have none. */
enum lines_time {
	LINES_NEVER,
	LINES_AT_ONCE, /* before the frame's first sample is passed on */
	LINES_AT_END,  /* after the last sample; they are passed on as EVENT_NAME */
};

static inline enum lines_time lines_time_for(bool are_wanted, bool at_once)
{
	if (!are_wanted)
		return LINES_NEVER;
	return at_once ? LINES_AT_ONCE : LINES_AT_END;
}

struct pipeline_options {
	bool is_live;	      /* the targets are running, so their memory can be read */
	bool is_one_moment;   /* all samples are from one instant, so no name can come later */
	uint32_t command_pid; /* unless 0: a process whose first samples fall within its exec */
	uint32_t max_stack; /* keep this many of the innermost frames; 0 sets no limit of its own */
	uint32_t skip;	    /* and then drop this many of those */
	struct language_choice languages;
	uint64_t history_ns;  /* unless 0: samples may be this late, or of unfollowed processes */
	bool gives_addresses; /* the sink gets each frame's address too: see address_stage.h */
	bool demangle;
	bool names_at_once; /* the sink cannot use a name that comes after its sample */
	enum lines_time lines;
	const atomic_bool *hurry;  /* optional: once it is true, no more lines are looked for */
	const char *kallsyms_path; /* NULL if the sampled kernel's symbols are not at hand */
	struct stage *feedback;	   /* optional: is told of the mappings that only /proc has shown */
	struct search_paths search;
};
