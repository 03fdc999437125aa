/* Samples as the text that `perf script` prints, to the column. */
#pragma once

#include "core/stage.h"
#include "core/stream.h"
#include "formats/script/fields.h"
#include "formats/tracepoint.h"

enum script_inlines {
	SCRIPT_INLINES_UNWOUND, /* as in perf: none in a chain that the kernel walked */
	SCRIPT_INLINES_NONE,
	SCRIPT_INLINES_ALL,
};

enum script_clock {
	SCRIPT_CLOCK_RECORDED,
	SCRIPT_CLOCK_SINCE_FIRST, /* of the lines that are printed */
	SCRIPT_CLOCK_SINCE_PREVIOUS,
};

/* These begin what follows the event in the heading of a wait, in this order. */
#define SCRIPT_WAIT_STATE "state="
#define SCRIPT_WAIT_LENGTH "length="
#define SCRIPT_WAIT_LOCK "lock="

/* After the length of a wait so far. */
#define SCRIPT_WAIT_GOES_ON '+'

struct script_options {
	enum script_inlines inlines;
	struct script_fields fields;
	enum script_clock clock;
	bool nanoseconds;	/* times have nine decimals, and not six */
	bool full_source_paths; /* in SCRIPT_SRCLINE */
	bool hides_chains;	/* one line for each sample, with its leaf */
	bool hides_samples;
	bool shows_header;
	bool shows_losses;
	bool shows_switches;
	struct kernel_names *kernel_names; /* or NULL */
	struct notes *notes;
};

/*
 * A sink that writes to @output, which must outlive it, and flushes it when it finishes. A sample
 * on one line shows its leaf's address if it has @addresses, and otherwise its offset.
 */
struct stage *script_writer_new(struct output *output, const struct script_options *options);
