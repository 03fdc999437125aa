/* What the sections of an annotation share. */
#pragma once

#include "annotate/document.h"
#include "annotate/locations.h"
#include "annotate/options.h"
#include "modules/image.h"

struct annotation {
	const struct annotate_options *options;
	const struct function *function;
	struct locations locations;
	struct image *image; /* or NULL */
	struct document *document;
};

/* Starts a line with the figures of @location, or with blanks for NULL. */
void section_add_figures(struct annotation *annotation, const struct location *location);
void section_end_line(struct annotation *annotation, const struct location *location);

/* Starts the line of the columns' titles. */
void section_add_titles(struct annotation *annotation);

/* Adds the line that stands for those left out. */
void section_add_gap(struct annotation *annotation);

/* Adds a line of code, escaped, and with blanks for its tabs. It changes @code. */
void section_add_code(struct annotation *annotation, char *code);

MUST_CHECK struct error *section_write_hottest_lines(struct annotation *annotation);
void section_write_source(struct annotation *annotation);
MUST_CHECK struct error *section_write_instructions(struct annotation *annotation);
