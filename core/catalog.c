#include "core/catalog.h"

struct text {
	const char *bytes;
	size_t length;
};

static bool text_matches(const void *item, const void *key)
{
	const struct text *text = key;
	const char *string = item;

	return strncmp(string, text->bytes, text->length) == 0 && string[text->length] == '\0';
}

const char *catalog_text(struct catalog *catalog, const char *text, size_t length)
{
	struct text key = { .bytes = text, .length = strnlen(text, length) };
	uint64_t hash = hash_bytes(text, key.length);
	char *string = table_find(&catalog->string_index, hash, text_matches, &key);

	if (string)
		return string;
	string = arena_string(&catalog->arena, text, key.length);
	return string && table_add(&catalog->string_index, hash, string) ? string : NULL;
}

const char *catalog_string(struct catalog *catalog, const char *text)
{
	return catalog_text(catalog, text, strlen(text));
}

static void *add(struct arena *arena, struct table *index, uint64_t hash, const void *object,
		 size_t size)
{
	void *copy = arena_copy(arena, object, size);

	return copy && table_add(index, hash, copy) ? copy : NULL;
}

static bool module_matches(const void *item, const void *key)
{
	const struct module *a = item, *b = key;

	return a->path == b->path && build_id_equal(&a->build_id, &b->build_id);
}

const struct module *catalog_module(struct catalog *catalog, const char *path,
				    const struct build_id *build_id)
{
	struct module key = { .path = catalog_string(catalog, path), .id = catalog->modules.count };
	struct module *module;
	uint64_t hash;

	if (!key.path)
		return NULL;
	if (build_id)
		key.build_id = *build_id;
	hash = hash_pair((uintptr_t)key.path, hash_bytes(key.build_id.bytes, key.build_id.size));
	module = table_find(&catalog->module_index, hash, module_matches, &key);
	if (module)
		return module;
	module = add(&catalog->arena, &catalog->module_index, hash, &key, sizeof(key));
	return module && vector_push(&catalog->modules, module) ? module : NULL;
}

static bool symbol_matches(const void *item, const void *key)
{
	const struct symbol *a = item, *b = key;

	return a->module == b->module && a->name == b->name && a->start == b->start;
}

struct symbol *catalog_symbol(struct catalog *catalog, const struct module *module,
			      const char *name, uint64_t start)
{
	struct symbol key = { .module = module, .start = start, .id = catalog->symbols.count };
	struct symbol *symbol;
	uint64_t hash;

	key.name = name ? catalog_string(catalog, name) : NULL;
	if (name && !key.name)
		return NULL;
	hash = hash_pair(hash_pair(start, module->id), (uintptr_t)key.name);
	symbol = table_find(&catalog->symbol_index, hash, symbol_matches, &key);
	if (symbol)
		return symbol;
	symbol = add(&catalog->frame_arena, &catalog->symbol_index, hash, &key, sizeof(key));
	return symbol && vector_push(&catalog->symbols, symbol) ? symbol : NULL;
}

static bool frame_matches(const void *item, const void *key)
{
	const struct frame *a = item, *b = key;

	return a->offset == b->offset && a->module == b->module && a->kind == b->kind &&
	       a->method == b->method && a->is_return == b->is_return && a->edition == b->edition;
}

struct frame *catalog_frame(struct catalog *catalog, const struct frame *key)
{
	uint64_t hash = hash_pair(key->offset, (uint64_t)key->edition << 32 | key->module->id);
	struct frame *frame = table_find(&catalog->frame_index, hash, frame_matches, key);
	struct frame fresh;

	if (frame)
		return frame;
	fresh = (struct frame){
		.module = key->module,
		.offset = key->offset,
		.kind = key->kind,
		.method = key->method,
		.is_return = key->is_return,
		.edition = key->edition,
		.id = catalog->frames.count,
	};
	frame = add(&catalog->frame_arena, &catalog->frame_index, hash, &fresh, sizeof(fresh));
	return frame && vector_push(&catalog->frames, frame) ? frame : NULL;
}

bool catalog_set_lines(struct catalog *catalog, struct frame *frame,
		       const struct source_line *lines, uint32_t count)
{
	const struct source_line *copy =
		arena_copy(&catalog->frame_arena, lines, count * sizeof(*lines));

	if (!copy)
		return false;
	frame->lines = copy;
	frame->line_count = count;
	return true;
}

void catalog_forget_frames(struct catalog *catalog)
{
	vector_deinit(&catalog->symbols);
	vector_deinit(&catalog->frames);
	table_deinit(&catalog->symbol_index);
	table_deinit(&catalog->frame_index);
	arena_deinit(&catalog->frame_arena);
}

void catalog_deinit(struct catalog *catalog)
{
	catalog_forget_frames(catalog);
	vector_deinit(&catalog->modules);
	table_deinit(&catalog->string_index);
	table_deinit(&catalog->module_index);
	arena_deinit(&catalog->arena);
}
