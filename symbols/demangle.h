/* Turns a mangled name into the one that its author wrote. */
#pragma once

#include "core/buffer.h"

/* Adds the name without its parameters, as perf shows it. Returns false if it is not mangled. */
bool demangle(struct buffer *to, const char *name);
