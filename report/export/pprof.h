/* pprof's format: profile.proto, compressed with gzip. Each event has its own values. */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *pprof_write(const struct view *view, struct output *output);

/* @comment is a line that follows the summary's among the profile's comments. */
MUST_CHECK struct error *pprof_write_with_comment(const struct view *view, const char *comment,
						  struct output *output);

/* Gives the @size that this would have before compression. */
MUST_CHECK struct error *pprof_measure(const struct view *view, const char *comment, size_t *size);
