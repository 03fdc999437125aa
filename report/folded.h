/* Folded stacks, which flame graph tools read: "thread;outermost;innermost weight" on each line. */
#pragma once

#include "report/view.h"

/* The format has no place for an event's name, so this shows one: the first, unless one is chosen.
 */
MUST_CHECK struct error *folded_write(const struct view *view, struct output *output);
