/* Each library is registered from a table of bytes, which lj_lib_register() in lj_lib.c reads. */
#include "runtimes/luajit/built_ins.h"

#include <stdio.h>

/* The id of the first function, and two bytes of no interest. */
#define HEADER_SIZE 3
#define LENGTH_MASK 0x3f

enum tag {
	TAG_STRING = 0xc0, /* the tags below it are functions */
	TAG_LUA = 0xf9,
	TAG_SET,
	TAG_NUMBER,
	TAG_COPY,
	TAG_LAST_CLOSURE,
	TAG_SKIP_ID,
	TAG_END,
};

/* A table does not name its library, so it is known by how it begins. */
static const struct library {
	const char *prefix;
	const char *beginning;
} libraries[] = {
	{ "", "\106assert" },
	{ "coroutine.", "\006status\007running" },
	{ "math.", "\103abs\205floor" },
	{ "string.", "\371\003len" },
	{ "table.", "\371\010foreachi" },
	{ "file:", "\005close\004read\005write" },
	{ "io.", "\374\002\300\372\004open" },
	{ "os.", "\007execute\006remove" },
	{ "debug.", "\013getregistry" },
	{ "bit.", "\105tobit" },
	{ "jit.", "\002on\003off" },
	{ "ffi.", "\004cdef\003new" },
	{ "cdata.", "\007__index\012__newindex\004__eq" },
	{ "clib.", "\007__index\012__newindex\004__gc" },
	{ "buffer:", "\004free\005reset" },
};

/* A function that is written in Lua is stripped bytecode, as lj_bcread.c reads it. */
static void skip_lua_function(struct cursor *table)
{
	uint64_t upvalues, objects, numbers;

	cursor_skip(table, cursor_u8(table)); /* its name */
	cursor_skip(table, 3);
	upvalues = cursor_u8(table);
	objects = cursor_varint(table);
	numbers = cursor_varint(table);
	cursor_skip(table, cursor_varint(table) * sizeof(uint32_t) + upvalues * sizeof(uint16_t));
	table->failed |= objects > 0;
	while (numbers-- && !table->failed) {
		if (cursor_varint(table) & 1)
			cursor_varint(table);
	}
}

/* A function without a name is one that another returns, such as an iterator. */
static void read_library(struct built_ins *built_ins, const char *prefix, struct cursor table)
{
	unsigned id = cursor_u8(&table);

	cursor_skip(&table, HEADER_SIZE - 1);
	while (id < BUILT_IN_COUNT) {
		uint8_t tag = cursor_u8(&table);
		int length = tag & LENGTH_MASK;
		const char *name = tag < TAG_LUA ? cursor_bytes(&table, length) : NULL;

		if (table.failed || tag == TAG_END)
			return;
		if (tag < TAG_STRING && length)
			snprintf(built_ins->names[id], BUILT_IN_NAME_SIZE, "%s%.*s", prefix, length,
				 name);
		if (tag < TAG_STRING || tag == TAG_SKIP_ID)
			id++;
		else if (tag == TAG_LUA)
			skip_lua_function(&table);
		else if (tag == TAG_NUMBER || tag == TAG_COPY)
			cursor_skip(&table, tag == TAG_COPY ? 1 : sizeof(double));
	}
}

void built_ins_read(struct built_ins *built_ins, struct cursor constants)
{
	for (unsigned id = 0; id < BUILT_IN_COUNT; id++)
		snprintf(built_ins->names[id], BUILT_IN_NAME_SIZE, "builtin#%u", id);
	for (size_t i = 0; i < ARRAY_SIZE(libraries) && constants.size; i++) {
		const char *beginning = libraries[i].beginning;
		const uint8_t *match =
			memmem(constants.bytes, constants.size, beginning, strlen(beginning));
		struct cursor table = constants;

		if (!match)
			continue;
		cursor_seek(&table, match - constants.bytes - HEADER_SIZE);
		read_library(built_ins, libraries[i].prefix, table);
	}
}
