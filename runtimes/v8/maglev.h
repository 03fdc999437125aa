/*
 * Maglev's code has no table of source positions. But each of its calls has a safepoint, which
 * leads to a translation. So its lines and inlined functions are known there, and only there.
 */
#pragma once

#include "runtimes/v8/code.h"

/* Makes the reader's rows, and the inlinings of @code, from its deoptimisation @data. */
MUST_CHECK struct error *v8_maglev_read(struct v8_code_reader *reader, struct cursor data,
					struct v8_code *code);
