/* The name for code that a linker has folded from several functions: "a or b". */
#pragma once

#include <string.h>

#include "core/base.h"

#define FOLD_SEPARATOR " or "
#define FOLD_MAX_NAMES_IN_LABEL 3

static inline bool fold_is_label(const char *name)
{
	return name && strstr(name, FOLD_SEPARATOR);
}
