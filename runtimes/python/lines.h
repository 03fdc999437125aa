/* Decodes a code object's line table. Its form has changed in 3.10 and in 3.11. */
#pragma once

#include "runtimes/python/capture.h"

/*
 * The line of the instruction at @position, in bytes; the first line if that is negative. It is 0
 * if the instruction has none, or that part of the table was not captured.
 */
uint32_t python_line_at(const struct python_code *code, unsigned minor_version, int32_t position);
