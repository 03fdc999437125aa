/* Demangles the names of D. */
#pragma once

#include "core/buffer.h"

/* Returns false, and adds nothing, if @name is not one or would be longer than @max_size. */
bool demangle_d(struct buffer *to, const char *name, bool with_parameters, size_t max_size);
