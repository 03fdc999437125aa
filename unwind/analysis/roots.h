/* Knows the code that nothing has called: the first instructions of a process, and of a fibre. */
#pragma once

#include "unwind/analysis/paths.h"

bool roots_is_process_start(struct code_reader *reader, const struct location *at);

/* Whether @at is in a start that a compiler has made, whose CFI therefore gives it a caller. */
MUST_CHECK struct error *roots_find_compiled_start(const struct location *at, bool *is_start);

/* Only for a location that is in no function: no entry leads to it, and it leads to no exit. */
bool roots_is_fibre_start(struct paths *paths, const struct location *at);
