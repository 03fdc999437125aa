/* Folded stacks, which flame graph tools read: "thread;outermost;innermost weight" on each line. */
#pragma once

#include "report/view.h"

/* In a comparison a line has no thread, and two weights, as difffolded.pl writes them. */
MUST_CHECK struct error *folded_write(const struct view *view, struct output *output);
