#include "core/catalog.h"

#include "core/cleanup.h"

/* In rising order. */
enum lifetime {
	LIFETIME_WEAK,
	LIFETIME_MARKED,
	LIFETIME_LASTING,
};

struct string_entry {
	uint8_t lifetime;
	char text[];
};

struct module_entry {
	struct module module;
	uint8_t lifetime;
};

struct text {
	const char *bytes;
	size_t length;
};

static void prolong(uint8_t *lifetime, enum lifetime least)
{
	*lifetime = MAX(*lifetime, (uint8_t)least);
}

static bool text_matches(const void *item, const void *key)
{
	const struct text *text = key;
	const char *string = ((const struct string_entry *)item)->text;

	return strncmp(string, text->bytes, text->length) == 0 && string[text->length] == '\0';
}

static struct string_entry *add_string(struct catalog *catalog, uint64_t hash, struct text text)
{
	OWNED(free) struct string_entry *entry = malloc(sizeof(*entry) + text.length + 1);

	if (!entry)
		return NULL;
	entry->lifetime = LIFETIME_WEAK;
	memcpy(entry->text, text.bytes, text.length);
	entry->text[text.length] = '\0';
	return table_add(&catalog->string_index, hash, entry) ? TAKE(entry) : NULL;
}

static const char *intern_text(struct catalog *catalog, const char *text, size_t length,
			       enum lifetime lifetime)
{
	struct text key = { .bytes = text, .length = strnlen(text, length) };
	uint64_t hash = hash_bytes(text, key.length);
	struct string_entry *entry = table_find(&catalog->string_index, hash, text_matches, &key)
					     ?: add_string(catalog, hash, key);

	if (!entry)
		return NULL;
	prolong(&entry->lifetime, lifetime);
	return entry->text;
}

const char *catalog_text(struct catalog *catalog, const char *text, size_t length)
{
	return intern_text(catalog, text, length, LIFETIME_LASTING);
}

const char *catalog_string(struct catalog *catalog, const char *text)
{
	return catalog_text(catalog, text, strlen(text));
}

bool catalog_keep(struct catalog *catalog, const char **text)
{
	*text = catalog_string(catalog, *text ?: "");
	return *text;
}

bool catalog_keep_header(struct catalog *catalog, struct header *header)
{
	return catalog_keep(catalog, &header->format) && catalog_keep(catalog, &header->recorder) &&
	       catalog_keep(catalog, &header->backend) &&
	       catalog_keep(catalog, &header->hostname) &&
	       catalog_keep(catalog, &header->kernel_release) &&
	       catalog_keep(catalog, &header->command_line);
}

const char *catalog_weak_text(struct catalog *catalog, const char *text, size_t length)
{
	return intern_text(catalog, text, length, LIFETIME_WEAK);
}

const char *catalog_weak_string(struct catalog *catalog, const char *text)
{
	return catalog_weak_text(catalog, text, strlen(text));
}

static bool module_matches(const void *item, const void *key)
{
	const struct module *a = item, *b = key;

	return a->path == b->path && build_id_equal(&a->build_id, &b->build_id);
}

static struct module_entry *add_module(struct catalog *catalog, uint64_t hash, struct module module)
{
	OWNED(free) struct module_entry *entry = malloc(sizeof(*entry));

	while (catalog->used_module_ids < catalog->modules.count &&
	       catalog->modules.items[catalog->used_module_ids])
		catalog->used_module_ids++;
	module.id = catalog->used_module_ids;
	if (!entry || !vector_reserve(&catalog->modules, (size_t)module.id + 1) ||
	    !table_add(&catalog->module_index, hash, entry))
		return NULL;
	*entry = (struct module_entry){ module, LIFETIME_WEAK };
	catalog->modules.count += module.id == catalog->modules.count;
	catalog->modules.items[module.id] = &entry->module;
	return TAKE(entry);
}

static const struct module *intern_module(struct catalog *catalog, const char *path,
					  const struct build_id *build_id, enum lifetime lifetime)
{
	struct module key = { .path = intern_text(catalog, path, strlen(path), lifetime) };
	struct module_entry *entry;
	uint64_t hash;

	if (!key.path)
		return NULL;
	if (build_id)
		key.build_id = *build_id;
	hash = hash_pair((uintptr_t)key.path, hash_bytes(key.build_id.bytes, key.build_id.size));
	entry = table_find(&catalog->module_index, hash, module_matches, &key)
			?: add_module(catalog, hash, key);
	if (!entry)
		return NULL;
	prolong(&entry->lifetime, lifetime);
	return &entry->module;
}

const struct module *catalog_module(struct catalog *catalog, const char *path,
				    const struct build_id *build_id)
{
	return intern_module(catalog, path, build_id, LIFETIME_LASTING);
}

const struct module *catalog_weak_module(struct catalog *catalog, const char *path,
					 const struct build_id *build_id)
{
	return intern_module(catalog, path, build_id, LIFETIME_WEAK);
}

void catalog_mark_string(const char *string)
{
	if (string)
		prolong((uint8_t *)string - offsetof(struct string_entry, text), LIFETIME_MARKED);
}

void catalog_mark_module(const struct module *module)
{
	if (!module)
		return;
	prolong(&((struct module_entry *)module)->lifetime, LIFETIME_MARKED);
	catalog_mark_string(module->path);
}

/* A mark serves for one sweep. */
static bool survives(uint8_t *lifetime)
{
	if (*lifetime != LIFETIME_MARKED)
		return *lifetime == LIFETIME_LASTING;
	*lifetime = LIFETIME_WEAK;
	return true;
}

static bool sweep_string(void *item, void *unused)
{
	struct string_entry *entry = item;

	if (survives(&entry->lifetime))
		return true;
	free(entry);
	return false;
}

static bool sweep_module(void *item, void *context)
{
	struct module_entry *entry = item;
	struct catalog *catalog = context;

	if (survives(&entry->lifetime))
		return true;
	catalog->modules.items[entry->module.id] = NULL;
	free(entry);
	return false;
}

void catalog_sweep(struct catalog *catalog)
{
	table_filter(&catalog->module_index, sweep_module, catalog);
	table_filter(&catalog->string_index, sweep_string, NULL);
	catalog->used_module_ids = 0;
}

static void *add(struct arena *arena, struct table *index, uint64_t hash, const void *object,
		 size_t size)
{
	void *copy = arena_copy(arena, object, size);

	return copy && table_add(index, hash, copy) ? copy : NULL;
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

	key.name = name ? catalog_weak_string(catalog, name) : NULL;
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
	       a->method == b->method && a->language == b->language &&
	       a->is_return == b->is_return && a->variant == b->variant;
}

struct frame *catalog_frame(struct catalog *catalog, const struct frame *key)
{
	uint64_t hash = hash_pair(key->offset, (uint64_t)key->variant << 32 | key->module->id);
	struct frame *frame = table_find(&catalog->frame_index, hash, frame_matches, key);
	struct frame fresh;

	if (frame)
		return frame;
	fresh = (struct frame){
		.module = key->module,
		.offset = key->offset,
		.kind = key->kind,
		.method = key->method,
		.language = key->language,
		.is_return = key->is_return,
		.variant = key->variant,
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

static void free_entries(struct table *index)
{
	for (size_t i = 0; i < index->capacity; i++)
		free(index->slots[i].item);
	table_deinit(index);
}

void catalog_deinit(struct catalog *catalog)
{
	catalog_forget_frames(catalog);
	vector_deinit(&catalog->modules);
	free_entries(&catalog->string_index);
	free_entries(&catalog->module_index);
	catalog->used_module_ids = 0;
}
