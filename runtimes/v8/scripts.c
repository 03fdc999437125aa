#include "runtimes/v8/scripts.h"

#include <ctype.h>

#include "core/text.h"

#define NAMELESS_MODULE "[eval]"
#define FILE_SCHEME "file://"

#define MAX_SOURCE_LENGTH (128 * MIB)
#define MAX_LINES (2 * MIB)

/* The collector may move a source while it is read. These bound the cost if that is not why. */
#define MAX_TRIES_IN_ROUND 4
#define MAX_FAILURES 16

#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029

struct line_finder {
	struct v8_text_sink sink;
	VECTOR(uint64_t) starts;
	uint64_t position;
	uint64_t after_return; /* the position that follows the last CR */
};

static bool find_lines(struct v8_text_sink *sink, struct v8_text text)
{
	struct line_finder *finder = container_of(sink, struct line_finder, sink);

	for (size_t at = 0; at < text.size; at += text.width, finder->position++) {
		unsigned character =
			text.bytes[at] | (text.width == 2 ? text.bytes[at + 1] << 8 : 0);

		if (likely(character != '\n' && character != '\r' && character != LINE_SEPARATOR &&
			   character != PARAGRAPH_SEPARATOR))
			continue;
		if (character == '\n' && finder->position == finder->after_return)
			finder->starts.count--;
		if (character == '\r')
			finder->after_return = finder->position + 1;
		if (finder->starts.count == MAX_LINES ||
		    !vector_push(&finder->starts, finder->position + 1))
			return false;
	}
	return true;
}

/* Whether the object of @record is still that script, and has that @source. */
static bool still_has(struct v8_heap *heap, const struct v8_script_record *record, uint64_t source)
{
	const struct v8_layout *at = &heap->build->layout;

	v8_heap_refresh(heap);
	return v8_heap_type(heap, record->address) == at->script_type &&
	       (uint32_t)V8_INTEGER(v8_heap_member(heap, record->address, at->script_id)) ==
		       record->id &&
	       v8_heap_member(heap, record->address, at->script_source) == source;
}

static struct error *read_lines(struct v8_heap *heap, const struct v8_script_record *record,
				struct v8_script *script)
{
	const uint16_t offset = heap->build->layout.script_source;
	const uint64_t source = v8_heap_member(heap, record->address, offset);
	struct line_finder finder = { { find_lines }, .after_return = UINT64_MAX };
	bool is_read;

	/* If the script has moved, a later sample will have its new address. */
	if (script->source_length > MAX_SOURCE_LENGTH ||
	    v8_string_length_of(heap, source) != script->source_length)
		return NULL;
	is_read = vector_push(&finder.starts, 0) &&
		  v8_string_read(heap, source, script->source_length, &finder.sink) &&
		  still_has(heap, record, source);
	script->failures += !is_read;
	if (is_read) {
		script->line_count = finder.starts.count;
		script->line_starts = arena_copy(&heap->known, finder.starts.items,
						 finder.starts.count * sizeof(uint64_t));
	}
	vector_deinit(&finder.starts);
	TRY_ALLOC(!is_read || script->line_starts);
	return NULL;
}

/* Replaces each %XX in @text by its byte, unless that is 0. */
static void decode_escapes(char *text)
{
	for (const char *from = text; (*text = *from++); text++) {
		if (*text == '%' && isxdigit((uint8_t)from[0]) && isxdigit((uint8_t)from[1]) &&
		    !text_starts_with(from, "00")) {
			*text = (char)strtoul((char[]){ from[0], from[1], '\0' }, NULL, 16);
			from += 2;
		}
	}
}

/* Node.js names an ES module by its URL. A query there only makes it load the file again. */
static struct error *find_module(struct v8_scripts *scripts,
				 const struct v8_captured_script *captured,
				 const struct module **module)
{
	const char *path;

	TRY(v8_capture_name(captured->name, &scripts->name, &path));
	path = path ?: V8_OWN_MODULE;
	if (text_starts_with(path, FILE_SCHEME "/")) {
		char *file = (char *)scripts->name.bytes + strlen(FILE_SCHEME);

		file[strcspn(file, "?#")] = '\0';
		decode_escapes(file);
		path = file;
	}
	TRY_ALLOC(*module = catalog_weak_module(scripts->catalog, *path ? path : NAMELESS_MODULE,
						NULL));
	return NULL;
}

static bool matches(const struct v8_script *script, const struct v8_script_record *record)
{
	return script && script->id == record->id &&
	       script->source_length == record->source_length &&
	       script->line_offset == record->line_offset;
}

static struct error *intern(struct v8_scripts *scripts, const struct v8_captured_script *captured,
			    struct v8_script **found)
{
	const struct v8_script_record *record = &captured->record;
	const struct module *module;
	uint64_t hash;

	TRY(find_module(scripts, captured, &module));
	hash = hash_pair(module->id, map_key(record->id, record->source_length));
	*found = map_get(&scripts->by_hash, hash);
	if (matches(*found, record) && (*found)->module == module)
		return NULL;
	TRY_ALLOC(*found = arena_alloc(&scripts->heap->known, sizeof(**found)));
	**found = (struct v8_script){ module, record->id, record->source_length,
				      record->line_offset, scripts->heap->round };
	TRY_ALLOC(map_set(&scripts->by_hash, hash, *found));
	return NULL;
}

/* Counts a try to read the lines of the script at @address, unless there have been too many. */
static bool may_try(struct v8_script *script, uint64_t round, uint64_t address)
{
	if (script->tried_round != round || script->tried_address != address)
		script->tries = 0;
	script->tried_round = round;
	script->tried_address = address;
	return script->failures < MAX_FAILURES && script->tries++ < MAX_TRIES_IN_ROUND;
}

struct error *v8_scripts_find(struct v8_scripts *scripts, struct v8_captured_script *captured)
{
	const struct v8_script_record *record = &captured->record;
	struct v8_script *script;

	if (!record->address)
		return NULL;
	TRY(intern(scripts, captured, &captured->known));
	TRY(v8_ages_note(&scripts->ages, scripts->heap, record->id));
	script = captured->known;
	return !script->line_starts && may_try(script, scripts->heap->round, record->address)
		       ? read_lines(scripts->heap, record, script)
		       : NULL;
}

void v8_scripts_deinit(struct v8_scripts *scripts)
{
	map_deinit(&scripts->by_hash);
	buffer_deinit(&scripts->name);
	v8_ages_deinit(&scripts->ages);
}

bool v8_scripts_is_settled(const struct v8_scripts *scripts, const struct v8_script *script)
{
	return v8_heap_precedes_sample(scripts->heap, script->first_round) ||
	       v8_ages_precedes_sample(&scripts->ages, script->id) ||
	       text_starts_with(script->module->path, "node:");
}

uint32_t v8_script_line(const struct v8_script *script, uint32_t position)
{
	int64_t line;

	if (!script->line_starts || position > script->source_length)
		return 0;
	line = (int64_t)vector_rank_of(script->line_starts, script->line_count, sizeof(uint64_t),
				       position);
	return MAX(line + script->line_offset, 0);
}
