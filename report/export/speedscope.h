/* speedscope's own format, as its file-format-schema.json defines it: a profile for each thread. */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *speedscope_write(const struct view *view, struct output *output);
