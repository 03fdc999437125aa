#include "runtimes/python/qualified_names.h"

#include "core/text.h"

/* The target is untrusted, and its samples wait meanwhile. */
#define MAX_READS_PER_SAMPLE 16384
#define MAX_MEMBERS 4096
#define MAX_CONSTANTS 256
#define MAX_CLASS_DEPTH 3
#define MAX_WRAPPERS 3
#define MAX_NESTING 4
#define MAX_ITEMS 200000

#define TYPE_IS_HEAP_TYPE BIT(9)
#define TYPE_IS_METACLASS BIT(31)

/* From Objects/dict-common.h, which is not installed. The indexes follow, and then the entries. */
struct dictionary_keys {
	uint64_t references, index_count, lookup, usable_count, entry_count;
};

struct dictionary_entry {
	uint64_t hash, key, value;
};

/* The first member of a property, a classmethod or a staticmethod is its function. */
#define WRAPPED_OFFSET 16

enum kind {
	KIND_OTHER = 1,
	KIND_CLASS,
	KIND_FUNCTION,
	KIND_CODE,
	KIND_WRAPPER,
	KIND_TEXT
};

struct member {
	uint64_t value;
	const struct member *next;
};

/* It holds for as long as the code object at its address has the same identity. */
struct known_code {
	uint64_t identity;
	const char *name; /* NULL if it was not found */
};

static bool read_target(struct qualified_names *names, uint64_t address, void *to, size_t size)
{
	if (!names->reads_left || address < 4 * KIB)
		return false;
	names->reads_left--;
	return runtime_memory_read(names->objects->memory, address, to, size);
}

static uint64_t word_at(struct qualified_names *names, uint64_t address)
{
	uint64_t word;

	return read_target(names, address, &word, sizeof(word)) ? word : 0;
}

#define SCOPES(names) (&(names)->objects->build->version->scopes)
#define MEMBER(object, member) word_at(names, (object) + SCOPES(names)->member)

static enum kind kind_by_type(struct qualified_names *names, uint64_t type)
{
	static const struct {
		char name[16];
		enum kind kind;
	} known[] = { { "function", KIND_FUNCTION },
		      { "code", KIND_CODE },
		      { "str", KIND_TEXT },
		      { "property", KIND_WRAPPER },
		      { "classmethod", KIND_WRAPPER },
		      { "staticmethod", KIND_WRAPPER } };
	uint64_t flags = MEMBER(type, type_flags);
	char name[sizeof(known->name)];

	if (flags & TYPE_IS_METACLASS)
		return KIND_CLASS;
	if (flags & TYPE_IS_HEAP_TYPE ||
	    !read_target(names, MEMBER(type, type_name), name, sizeof(name)))
		return KIND_OTHER;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strncmp(name, known[i].name, sizeof(name)) == 0)
			return known[i].kind;
	}
	return KIND_OTHER;
}

/* Without memory the answer is only not kept. */
static enum kind kind_of(struct qualified_names *names, uint64_t object)
{
	uint64_t type = MEMBER(object, object_type);
	enum kind kind = map_get_number(&names->kinds, type);

	if (kind || !type)
		return kind ?: KIND_OTHER;
	kind = kind_by_type(names, type);
	names->item_count += names->reads_left && map_set_number(&names->kinds, type, kind);
	return kind;
}

/* Gives their address, and sets their count. Modules and classes have values beside their keys. */
static uint64_t find_entries(struct qualified_names *names, uint64_t dictionary, size_t *count)
{
	uint64_t address = MEMBER(dictionary, dictionary_keys);
	struct dictionary_keys keys;
	size_t index_size;

	*count = 0;
	if (!read_target(names, address, &keys, sizeof(keys)))
		return 0;
	*count = MIN(keys.entry_count, MAX_MEMBERS);
	index_size = keys.index_count <= UINT8_MAX ? 1 : keys.index_count <= UINT16_MAX ? 2 : 4;
	return address + sizeof(keys) + keys.index_count * index_size;
}

/* Names are interned, so a key has the address that a code object has for its name. */
static struct error *add_member(struct qualified_names *names, uint64_t globals,
				const struct dictionary_entry *entry)
{
	const uint64_t key = hash_pair(globals, entry->key);
	const struct member added = { entry->value, map_get(&names->members, key) };
	const struct member *member = added.next;

	for (int i = 0; member && member->value != added.value; member = member->next) {
		if (++i == MAX_CONSTANTS)
			return NULL;
	}
	if (member)
		return NULL;
	names->item_count++;
	TRY_ALLOC((member = arena_copy(&names->arena, &added, sizeof(added))) &&
		  map_set(&names->members, key, member));
	return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_CLASS_DEPTH bounds it.
static struct error *list_members(struct qualified_names *names, uint64_t globals,
				  uint64_t dictionary, int depth)
{
	OWNED(free) struct dictionary_entry *entries = NULL;
	size_t count;
	const uint64_t address = find_entries(names, dictionary, &count);
	const uint64_t key = hash_pair(globals, dictionary), shape = hash_pair(address, count) | 1;

	/* A module that is being imported gains members. */
	if (!count || map_get_number(&names->listed, key) == shape)
		return NULL;
	names->item_count++;
	TRY_ALLOC(map_set_number(&names->listed, key, shape) &&
		  (entries = malloc(count * sizeof(*entries))));
	if (!read_target(names, address, entries, count * sizeof(*entries)))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		uint64_t value = entries[i].value;
		enum kind kind = kind_of(names, value);

		if (kind == KIND_FUNCTION || kind == KIND_WRAPPER)
			TRY(add_member(names, globals, &entries[i]));
		else if (kind == KIND_CLASS && depth < MAX_CLASS_DEPTH &&
			 MEMBER(value, type_flags) & TYPE_IS_HEAP_TYPE)
			TRY(list_members(names, globals, MEMBER(value, type_dictionary),
					 depth + 1));
	}
	return NULL;
}

/* Gives the function that has @code: @value, or one that a decorator has wrapped in it. Or 0. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_WRAPPERS bounds it.
static uint64_t unwrap(struct qualified_names *names, uint64_t value, uint64_t code, int depth)
{
	enum kind kind = depth <= MAX_WRAPPERS ? kind_of(names, value) : KIND_OTHER;
	uint64_t found = 0, cells, count;

	if (kind == KIND_WRAPPER)
		return unwrap(names, word_at(names, value + WRAPPED_OFFSET), code, depth + 1);
	if (kind != KIND_FUNCTION)
		return 0;
	if (MEMBER(value, function_code) == code)
		return value;
	cells = MEMBER(value, function_closure);
	count = MEMBER(cells, tuple_size);
	for (uint64_t i = 0; !found && i < MIN(count, MAX_CONSTANTS); i++) {
		uint64_t cell = MEMBER(cells + i * sizeof(cell), tuple_items);

		found = unwrap(names, MEMBER(cell, cell_contents), code, depth + 1);
	}
	return found;
}

static uint64_t find_function(struct qualified_names *names, const struct python_code *code)
{
	const struct member *member =
		map_get(&names->members, hash_pair(code->globals, code->name.address));
	uint64_t found = 0;

	for (; member && !found; member = member->next)
		found = unwrap(names, member->value, code->address, 0);
	return found;
}

/* Leaves an empty string if it cannot be read. */
static struct error *read_text(struct qualified_names *names, uint64_t address,
			       char to[PYTHON_TEXT_SIZE])
{
	struct python_object text = { address };

	if (kind_of(names, address) == KIND_TEXT)
		TRY(python_objects_read_text(names->objects, &text));
	text.size = text.bytes ? text.size : 0;
	python_text_to_utf8(&text, to);
	return NULL;
}

static uint64_t identify(uint64_t file, uint32_t first_line, const char *name)
{
	return hash_pair(hash_pair(file, first_line), hash_bytes(name, strlen(name)));
}

static const char *last_part(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? dot + 1 : name;
}

static struct error *keep(struct qualified_names *names, uint64_t code, uint64_t identity,
			  const char *name)
{
	struct known_code *known = map_get(&names->by_code, code);

	/* A function keeps one name. */
	if (known && known->identity == identity)
		return NULL;
	names->item_count++;
	TRY_ALLOC(known = arena_alloc(&names->arena, sizeof(*known)));
	*known = (struct known_code){ identity };
	TRY_ALLOC(!name || (known->name = arena_string(&names->arena, name, strlen(name))));
	TRY_ALLOC(map_set(&names->by_code, code, known));
	return NULL;
}

/* The compiler puts a function's qualified name just after its code, unless it is there already. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it.
static struct error *keep_inner(struct qualified_names *names, uint64_t outer, int depth)
{
	const struct python_layout *at = &names->objects->build->layout;
	uint64_t tuple = MEMBER(outer, code_constants), count = MEMBER(tuple, tuple_size);
	uint64_t items[MAX_CONSTANTS];
	char name[PYTHON_TEXT_SIZE];

	count = MIN(count, MAX_CONSTANTS);
	if (depth == MAX_NESTING ||
	    !read_target(names, tuple + SCOPES(names)->tuple_items, items, count * sizeof(*items)))
		return NULL;
	for (uint64_t i = 0; i + 1 < count; i++) {
		if (kind_of(names, items[i]) != KIND_CODE)
			continue;
		TRY(read_text(names, items[i + 1], name));
		if (strstr(name, ".<locals>."))
			TRY(keep(names, items[i],
				 identify(word_at(names, items[i] + at->code_file),
					  word_at(names, items[i] + at->code_first_line),
					  last_part(name)),
				 name));
		TRY(keep_inner(names, items[i], depth + 1));
	}
	return NULL;
}

static struct error *look_for(struct qualified_names *names, const struct python_code *code,
			      const char *plain, uint64_t identity)
{
	uint64_t function = find_function(names, code);
	char name[PYTHON_TEXT_SIZE] = "";

	/* A lambda, a comprehension or a module is no member. */
	if (!function && *plain != '<') {
		TRY(list_members(names, code->globals, code->globals, 0));
		function = find_function(names, code);
	}
	if (function)
		TRY(read_text(names, MEMBER(function, function_name), name));
	if (!names->reads_left)
		return NULL;
	/* functools.wraps() gives a function the name of another. */
	TRY(keep(names, code->address, identity, strcmp(last_part(name), plain) ? NULL : name));
	return keep_inner(names, code->address, 0);
}

void qualified_names_begin(struct qualified_names *names)
{
	if (names->item_count > MAX_ITEMS)
		qualified_names_deinit(names);
	names->reads_left = MAX_READS_PER_SAMPLE;
}

struct error *qualified_names_find(struct qualified_names *names, const struct python_code *code,
				   char name[PYTHON_TEXT_SIZE])
{
	const uint64_t identity = identify(code->file.address, code->first_line, name);
	const struct known_code *known = map_get(&names->by_code, code->address);

	if (!known || known->identity != identity)
		TRY(look_for(names, code, name, identity));
	known = map_get(&names->by_code, code->address);
	if (known && known->identity == identity && known->name)
		memcpy(name, known->name, strlen(known->name) + 1);
	return NULL;
}

void qualified_names_deinit(struct qualified_names *names)
{
	map_deinit(&names->by_code);
	map_deinit(&names->members);
	map_deinit(&names->listed);
	map_deinit(&names->kinds);
	arena_deinit(&names->arena);
	*names = (struct qualified_names){ names->objects };
}
