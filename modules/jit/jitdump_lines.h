/* Parses a jitdump file's record of debug information, which has the source lines of some code. */
#pragma once

#include "core/cursor.h"
#include "core/error.h"
#include "modules/jit/code_list.h"

/* Gives @details the lines, in @arena, unless the @record is for other @code or cannot be read. */
MUST_CHECK struct error *jitdump_lines_read(struct cursor record, const struct jit_code *code,
					    bool is_from_v8, struct arena *arena,
					    struct jit_details *details);
