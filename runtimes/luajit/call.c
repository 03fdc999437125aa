#include "runtimes/luajit/call.h"

#include <stdio.h>
#include <string.h>

#include "runtimes/luajit/walker.h"

#define BUILT_IN_MODULE "[luajit]"
#define MAX_SHOWN_SOURCE 40
#define MAX_NAME (LUAJIT_MAX_PATH + 32)

/* The first line of a built-in that is written in Lua. Its chunk has the function's name. */
#define NO_FIRST_LINE UINT32_MAX

/* A name is "@" and a path, "=" and any text, or else the source, as lua_load() describes. */
const struct module *call_chunk(struct catalog *catalog, const char *name, size_t size)
{
	int length = (int)strnlen(name, MIN(size, LUAJIT_MAX_PATH)), shown = 0;
	char path[MAX_NAME];

	if (length && (*name == '@' || *name == '=')) {
		memcpy(path, name + 1, length - 1);
		path[length - 1] = '\0';
		return catalog_weak_module(catalog, path, NULL);
	}
	while (shown < MIN(length, MAX_SHOWN_SOURCE) && (uint8_t)name[shown] >= ' ')
		shown++;
	snprintf(path, sizeof(path), "[string \"%.*s%s\"]", shown, name,
		 shown < length ? "..." : "");
	return catalog_weak_module(catalog, path, NULL);
}

static struct error *built_in_frame(struct catalog *catalog, const char *name,
				    struct frame **result)
{
	/* Ids differ between builds, and frames of one name should not. */
	const struct frame key = { .module = catalog_module(catalog, BUILT_IN_MODULE, NULL),
				   .offset = hash_bytes(name, strlen(name)) >> 16,
				   .kind = FRAME_INTERPRETED,
				   .language = LUAJIT_LANGUAGE };
	struct frame *frame = key.module ? catalog_frame(catalog, &key) : NULL;

	TRY_ALLOC(frame);
	if (!frame->symbol)
		frame->symbol = catalog_symbol(catalog, key.module, name, key.offset);
	TRY_ALLOC(frame->symbol);
	*result = frame;
	return NULL;
}

static struct error *name_lua_frame(struct catalog *catalog, const struct call *call,
				    struct frame *frame)
{
	const struct source_line line = { .file = call->chunk->path,
					  .line = call->line,
					  .start_line = call->first_line };
	char name[MAX_NAME];

	snprintf(name, sizeof(name), "L:%s:%u", call->chunk->path, call->first_line);
	frame->symbol =
		catalog_symbol(catalog, call->chunk, name, (uint64_t)call->first_line << 32);
	TRY_ALLOC(frame->symbol && (!call->line || catalog_set_lines(catalog, frame, &line, 1)));
	return NULL;
}

struct error *call_frame(struct catalog *catalog, const struct call *call, struct frame **frame)
{
	const struct frame key = { .module = call->chunk,
				   .offset = (uint64_t)call->first_line << 32 | call->line,
				   .kind = FRAME_INTERPRETED,
				   .language = LUAJIT_LANGUAGE };
	char name[MAX_NAME] = "";

	if (!call->chunk)
		return built_in_frame(catalog, call->name, frame);
	if (call->first_line == NO_FIRST_LINE) {
		sscanf(call->chunk->path, "[string \"%40[^\"]", name);
		return built_in_frame(catalog, name, frame);
	}
	*frame = catalog_frame(catalog, &key);
	TRY_ALLOC(*frame);
	return (*frame)->symbol ? NULL : name_lua_frame(catalog, call, *frame);
}
