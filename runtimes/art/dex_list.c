#include "runtimes/art/dex_list.h"

#include "core/map.h"

#define MAX_TRIES 4

struct reading {
	struct debug_descriptor descriptor;
	VECTOR(struct listed_dex) added;
	struct map known;   /* by the key of its entry, the index of a file in the list, plus one */
	VECTOR(bool) stays; /* by that index */
	uint32_t entry_count;
};

static void reading_deinit(struct reading *reading)
{
	vector_deinit(&reading->added);
	map_deinit(&reading->known);
	vector_deinit(&reading->stays);
}

static uint64_t key_of(const struct debug_entry *entry)
{
	return hash_pair(hash_pair(entry->address, entry->file_address), entry->time_ns);
}

/* The size in an entry lacks the shared data of a compact file, in Android 9 and 10. */
static bool read_header(const struct debug_list *source, struct listed_dex *file)
{
	uint8_t bytes[DEX_HEADER_SIZE];

	return source->read(source->memory, file->entry.file_address, bytes, sizeof(bytes)) &&
	       dex_header_parse(cursor_over(bytes, sizeof(bytes)), &file->header);
}

/* Sets *@is_whole unless the process changed the list meanwhile. */
static struct error *try_reading(const struct dex_list *list, struct reading *reading,
				 bool *is_whole)
{
	struct debug_walk walk = debug_list_walk(&list->source), again;

	reading->descriptor = walk.descriptor;
	reading->added.count = reading->stays.count = reading->entry_count = 0;
	TRY_ALLOC(vector_extend(&reading->stays, list->files.count));
	/* The newest come first. Past the limit, the oldest are left out. */
	while (reading->entry_count < DEX_LIST_MAX_FILES && debug_walk_next(&walk)) {
		uint64_t place = map_get_number(&reading->known, key_of(&walk.entry));
		struct listed_dex file = { walk.entry, .from_ns = walk.entry.time_ns,
					   .until_ns = UINT64_MAX };

		reading->entry_count++;
		if (place)
			reading->stays.items[place - 1] = true;
		else if (read_header(&list->source, &file))
			TRY_ALLOC(vector_push(&reading->added, file));
	}
	again = debug_list_walk(&list->source);
	*is_whole = !walk.failed && !again.failed && walk.descriptor.sequence % 2 == 0 &&
		    debug_descriptor_equals(&walk.descriptor, &again.descriptor);
	return NULL;
}

/* A file that has gone did so by the list's last action, and before another took its place. */
static uint64_t find_end(const struct listed_dex *file, const struct reading *reading)
{
	uint64_t end_ns = reading->descriptor.time_ns;

	vector_for_each(added, &reading->added) {
		if (listed_dex_holds(file, listed_dex_start(added)) ||
		    listed_dex_holds(added, listed_dex_start(file)))
			end_ns = MIN(end_ns, added->from_ns);
	}
	return end_ns;
}

static bool has_gone(const struct dex_list *list, const struct reading *reading, size_t index)
{
	return list->files.items[index].until_ns == UINT64_MAX && !reading->stays.items[index];
}

static struct error *apply(struct dex_list *list, const struct reading *reading, uint64_t now_ns)
{
	uint32_t actions = (reading->descriptor.sequence - list->descriptor.sequence) / 2;
	size_t seen = reading->added.count;

	for (size_t i = 0; i < list->files.count; i++)
		seen += has_gone(list, reading, i);
	/*
	 * If there were more actions, a file has come and gone unseen, perhaps in another's place.
	 */
	for (size_t i = 0; i < list->files.count; i++) {
		struct listed_dex *file = &list->files.items[i];

		if (has_gone(list, reading, i))
			file->until_ns = MIN(now_ns, seen == actions ? find_end(file, reading)
								     : list->read_ns);
	}
	vector_for_each(file, &reading->added) {
		/* In a time namespace, the process's clock may be ahead. */
		file->from_ns = MIN(file->from_ns, now_ns);
		TRY_ALLOC(vector_push(&list->files, *file));
	}
	list->has_unloaded = reading->descriptor.sequence / 2 > reading->entry_count;
	list->descriptor = reading->descriptor;
	list->read_ns = now_ns;
	return NULL;
}

struct error *dex_list_read(struct dex_list *list, uint64_t now_ns, bool *has_changed)
{
	const struct debug_walk walk = debug_list_walk(&list->source);
	CLEANUP(reading_deinit) struct reading reading = { 0 };

	*has_changed = false;
	/* A process's last samples are unwound after it has ended. */
	list->is_final = walk.failed && !list->has_unloaded;
	if (walk.failed || walk.descriptor.kind == DEBUG_LIST_PLAIN)
		return NULL;
	if (debug_descriptor_equals(&walk.descriptor, &list->descriptor)) {
		list->read_ns = now_ns;
		return NULL;
	}
	for (size_t i = 0; i < list->files.count; i++) {
		if (list->files.items[i].until_ns == UINT64_MAX)
			TRY_ALLOC(map_set_number(&reading.known,
						 key_of(&list->files.items[i].entry), i + 1));
	}
	for (int i = 0; i < MAX_TRIES && !*has_changed; i++)
		TRY(try_reading(list, &reading, has_changed));
	return *has_changed ? apply(list, &reading, now_ns) : NULL;
}
