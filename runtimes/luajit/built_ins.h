/* The names of LuaJIT's built-in functions, whose ids differ from build to build. */
#pragma once

#include "core/cursor.h"

#define BUILT_IN_COUNT 256
#define BUILT_IN_NAME_SIZE 40

struct built_ins {
	char names[BUILT_IN_COUNT][BUILT_IN_NAME_SIZE];
};

/* Names them from the @constants of the file, as "table.sort", or else as "builtin#N". */
void built_ins_read(struct built_ins *built_ins, struct cursor constants);
