/* What an annotation shows, and where it finds the sources and the disassembler. */
#pragma once

#include "core/base.h"

struct annotate_options {
	const char *symfs;	   /* these are optional */
	const char *source_folder; /* where the sources are now */
	const char *objdump;
	const char *disassembler_style;
	uint64_t recorded_ns; /* by CLOCK_REALTIME, when the recording ended; 0 if not known */
	uint32_t context;     /* how many lines or instructions to show around a sampled one */
	bool no_inline;
	bool no_instructions;
	bool ranks_lines; /* start with the hottest source lines */
};

#define ANNOTATE_OPTIONS_DEFAULT ((struct annotate_options){ .context = 4 })
