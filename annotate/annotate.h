/* One function's samples beside its source and its instructions, as a document. */
#pragma once

#include "annotate/document.h"
#include "annotate/locations.h"

struct annotate_options {
	const char *symfs;	   /* these are optional */
	const char *source_folder; /* where the sources are now */
	const char *objdump;
	const char *disassembler_style;
	uint32_t context; /* how many lines or instructions to show around a sampled one */
	bool no_inline;
	bool no_instructions;
	bool ranks_lines; /* start with the hottest source lines */
};

#define ANNOTATE_OPTIONS_DEFAULT ((struct annotate_options){ .context = 4 })

/* Adds nothing if @function, which is no marker, has no samples of @event. */
MUST_CHECK struct error *annotate_function(const struct annotate_options *options,
					   const struct profile *profile,
					   const struct profile_event *event,
					   const struct function *function,
					   struct document *document);
