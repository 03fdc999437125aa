/* What the commands that show a profile share: its inputs and filters, and its output. */
#pragma once

#include "cli/reading.h"
#include "report/loader.h"

struct viewing {
	/* What was asked for. */
	struct reading_paths paths;
	struct replay_options replay;
	struct profile_options aggregation;
	struct wait_options waits;
	struct selection selection;
	struct view_options options;
	const struct view_format *formats; /* those that the command has */
	const struct view_format *format;  /* NULL until viewing_load(), unless one was named */
	const char *output_path;	   /* or NULL for standard output */
	bool has_output;		   /* -o was given, if only as "-" */
	bool wants_preamble;

	/* What viewing_load() makes of it. */
	struct view view;
	struct loader loader;
	struct stage *preamble_stage;
	struct buffer preamble;
};

#define VIEWING_INIT(table)                                         \
	{                                                           \
		.options = VIEW_OPTIONS_DEFAULT, .formats = (table) \
	}

/* A child for a command's parser, with -o, --format and the filters. Its input is a viewing. */
extern const struct argp viewing_argp;

/* A child with only --focus and --ignore. Its input is a struct selection. */
extern const struct argp viewing_focus_argp;
#define VIEWING_FOCUS_CHILD                                                                \
	{                                                                                  \
		.argp = &viewing_focus_argp, .header = "Keep only the stacks:", .group = 2 \
	}

#define VIEWING_MACHINERY_HELP "Keep a runtime's own native frames, such as its interpreter's"

/* What --output does. */
void viewing_set_output(struct viewing *viewing, const char *path);

/* For a parser, at the end: @option, unless it is NULL, is wrong usage with any format but text. */
void viewing_require_text(const struct viewing *viewing, const struct argp_state *state,
			  const char *option);

/* Applies the defaults, checks the output, reads the recordings, and sets viewing->view. */
MUST_CHECK struct error *viewing_load(struct viewing *viewing);

/* Writes the view in its format. */
MUST_CHECK struct error *viewing_write(const struct viewing *viewing);
void viewing_deinit(struct viewing *viewing);
