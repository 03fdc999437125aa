/* pprof's format: profile.proto, compressed with gzip. Each event has its own values. */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *pprof_write(const struct view *view, struct output *output);

/* Gives the @size that the profile would have before compression. */
MUST_CHECK struct error *pprof_measure(const struct view *view, size_t *size);
