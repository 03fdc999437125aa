/* Decodes a code object's line table. Its form has changed in 3.10 and in 3.11. */
#pragma once

#include "core/cursor.h"

/*
 * The line of the instruction at @position, in bytes; the first line if that is negative. It is 0
 * if the instruction has none, or the table ends before it. A table of 3.9 has no end mark, so it
 * must be whole or reach beyond @position.
 */
uint32_t python_line_at(struct cursor table, unsigned minor_version, uint32_t first_line,
			int32_t position);
