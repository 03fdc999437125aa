#include "modules/jit/debug_reader.h"

#include "core/clock.h"

/* An entry takes about 1 us to read, so the sweeps of a long list take under 1% of a CPU. */
#define SHORT_LIST_ENTRIES 64
#define SWEEP_PAUSE_PER_ENTRY_NS (200 * NS_PER_US)

/* The zygote adds to its children's lists without a change to their descriptors. */
#define ZYGOTE_SWEEP_INTERVAL_NS NS_PER_S

/*
 * A plain list has no times, and malloc() may give a new entry and its file the addresses of old
 * ones. So the first entries are also known by the two ends of their files, where ELF has its
 * headers and names. The new entries have ended once this many in a row are as they were.
 */
#define FILE_END_BYTES (8 * KIB)
#define PLAIN_UNCHANGED_ENTRIES 4

/* Copying may go at this rate, after a burst of DEBUG_FILE_MAX_BYTES. */
#define COPY_NS_PER_BYTE 30

#define MAX_WALKS 3
#define ACTION_UNREGISTER 2

struct known_entry {
	struct debug_entry entry;
	uint64_t id;	  /* 0 if its file was not copied */
	uint64_t hash;	  /* of its file's ends */
	uint64_t seen_ns; /* when it last was in the list */
};

struct new_entry {
	struct debug_entry entry;
	uint64_t earliest_ns;
};

struct reading {
	struct debug_reader *reader;
	struct debug_news *news;
	uint64_t start_ns;
	struct debug_walk walk;
	bool is_sweep;
	VECTOR(struct new_entry) added; /* the newest first */
	VECTOR(struct debug_change) removed;
};

void debug_news_deinit(struct debug_news *news)
{
	vector_for_each(change, &news->changes)
		free(change->bytes);
	vector_deinit(&news->changes);
}

void debug_news_free(struct debug_news *news)
{
	if (news)
		debug_news_deinit(news);
	free(news);
}

static struct error *tell(struct debug_news *news, struct debug_change change)
{
	TRY_ALLOC(vector_push(&news->changes, change));
	news->size += sizeof(change) + change.size;
	return NULL;
}

static bool is_plain(const struct reading *reading)
{
	return reading->walk.descriptor.kind == DEBUG_LIST_PLAIN;
}

static uint64_t hash_ends(const uint8_t *first, const uint8_t *last, size_t size)
{
	return hash_pair(hash_bytes(first, size), hash_bytes(last, size));
}

/* A file that cannot be read is taken to be the same: its process may be ending. */
static bool has_same_file(const struct debug_list *list, const struct known_entry *known)
{
	uint64_t start = known->entry.file_address, end = start + known->entry.file_size;
	size_t size = MIN(known->entry.file_size, FILE_END_BYTES);
	uint8_t first[FILE_END_BYTES], last[FILE_END_BYTES];

	return !known->id || !list->read(list->memory, start, first, size) ||
	       !list->read(list->memory, end - size, last, size) ||
	       hash_ends(first, last, size) == known->hash;
}

static bool is_same_entry(const struct debug_entry *a, const struct debug_entry *b)
{
	return a->file_address == b->file_address && a->file_size == b->file_size &&
	       a->time_ns == b->time_ns;
}

/* ART's sequence counts the actions, so it shows whether all of them were these additions. */
static bool may_have_removed(const struct reading *reading)
{
	const struct debug_descriptor *now = &reading->walk.descriptor;
	const struct debug_reader *reader = reading->reader;

	if (is_plain(reading))
		return reading->added.count || !debug_descriptor_equals(now, &reader->descriptor);
	return now->sequence - reader->descriptor.sequence != 2 * reading->added.count;
}

static bool is_sweep_due(const struct reading *reading)
{
	const struct debug_reader *reader = reading->reader;

	if (reading->start_ns < reader->next_sweep_ns)
		return false;
	return reader->needs_sweep || may_have_removed(reading) ||
	       (reading->walk.descriptor.kind == DEBUG_LIST_ANDROID_2 &&
		reading->start_ns >= reader->next_sweep_ns + ZYGOTE_SWEEP_INTERVAL_NS);
}

/* Goes through the new entries, and on to the end if a sweep is due. */
static struct error *walk_list(struct reading *reading)
{
	struct debug_reader *reader = reading->reader;
	const struct debug_entry *entry = &reading->walk.entry;
	bool is_past_new = false;
	unsigned unchanged = 0;

	reading->walk = debug_list_walk(&reader->list);
	reading->added.count = 0;
	reading->is_sweep = true;
	while (reading->is_sweep && debug_walk_next(&reading->walk)) {
		struct known_entry *known = map_get(&reader->known, entry->address);

		if (!known || !is_same_entry(&known->entry, entry) ||
		    (!is_past_new && is_plain(reading) && !has_same_file(&reader->list, known))) {
			const struct new_entry added = { *entry,
							 is_past_new ? 0 : reader->read_ns };

			TRY_ALLOC(vector_push(&reading->added, added));
			unchanged = 0;
			continue;
		}
		known->seen_ns = reading->start_ns;
		if (!is_past_new &&
		    (!is_plain(reading) || ++unchanged == PLAIN_UNCHANGED_ENTRIES)) {
			is_past_new = true;
			reading->is_sweep = is_sweep_due(reading);
		}
	}
	return NULL;
}

static struct error *remove_entry(struct reading *reading, uint64_t address)
{
	struct debug_reader *reader = reading->reader;
	OWNED(free) struct known_entry *known = map_remove(&reader->known, address);

	if (known && known->id) {
		const struct debug_change change = { known->id,
						     MAX(known->seen_ns, reader->swept_ns),
						     clock_ns(CLOCK_MONOTONIC) };

		TRY_ALLOC(vector_push(&reading->removed, change));
	}
	return NULL;
}

/* The clock of a process in a time namespace is not ours. */
static uint64_t latest_time(const struct new_entry *added)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), time_ns = added->entry.time_ns;

	return time_ns && time_ns <= now_ns && time_ns + NS_PER_S > added->earliest_ns ? time_ns
										       : now_ns;
}

static struct error *copy_file(struct reading *reading, const struct new_entry *added,
			       struct known_entry *known, bool *has_gone)
{
	struct debug_reader *reader = reading->reader;
	const struct debug_list *list = &reader->list;
	uint64_t size = added->entry.file_size, latest_ns;
	size_t end_size = MIN(size, FILE_END_BYTES);
	OWNED(free) uint8_t *bytes = NULL;
	bool has_all;

	if (size > excess(DEBUG_FILE_MAX_BYTES, MAX(reader->excess_bytes, reading->news->size))) {
		reading->news->skipped_count++;
		return NULL;
	}
	if (!list->read(list->memory, added->entry.file_address + size - 1, &(uint8_t){ 0 }, 1))
		return NULL;
	reader->excess_bytes += size;
	TRY_ALLOC(bytes = malloc(size));
	has_all = list->read(list->memory, added->entry.file_address, bytes, size);
	*has_gone = !debug_list_has(list, reading->walk.descriptor.kind, &added->entry);
	if (!has_all || *has_gone)
		return NULL;
	known->id = ++reader->last_id;
	known->hash = hash_ends(bytes, bytes + size - end_size, end_size);
	latest_ns = latest_time(added);
	TRY(tell(reading->news,
		 (struct debug_change){ known->id, MIN(added->earliest_ns, latest_ns), latest_ns,
					bytes, size, !is_plain(reading) }));
	bytes = NULL;
	return NULL;
}

static struct error *add_entry(struct reading *reading, const struct new_entry *added)
{
	struct map *all = &reading->reader->known;
	const struct known_entry *before = map_get(all, added->entry.address);
	OWNED(free) struct known_entry *known = NULL;
	bool has_gone = false;

	/* A walk that goes in a circle meets some entries twice. */
	if (before && before->seen_ns == reading->start_ns &&
	    is_same_entry(&before->entry, &added->entry))
		return NULL;
	TRY(remove_entry(reading, added->entry.address));
	if (all->count >= DEBUG_LIST_MAX_ENTRIES) {
		reading->news->skipped_count++;
		return NULL;
	}
	TRY_ALLOC(known = malloc(sizeof(*known)));
	*known = (struct known_entry){ added->entry, .seen_ns = reading->start_ns };
	TRY(copy_file(reading, added, known, &has_gone));
	if (has_gone)
		return NULL;
	TRY_ALLOC(map_set(all, added->entry.address, known));
	known = NULL;
	return NULL;
}

static struct error *remove_unseen(struct reading *reading)
{
	CLEANUP(vector_deinit) VECTOR(uint64_t) unseen = { 0 };

	map_for_each(slot, &reading->reader->known) {
		if (((struct known_entry *)slot->pointer)->seen_ns != reading->start_ns)
			TRY_ALLOC(vector_push(&unseen, slot->key));
	}
	vector_for_each(address, &unseen)
		TRY(remove_entry(reading, *address));
	return NULL;
}

/* Between sweeps, the descriptor tells of one removal. */
static struct error *remove_last(struct reading *reading)
{
	const struct debug_descriptor *descriptor = &reading->walk.descriptor;
	const struct debug_reader *reader = reading->reader;
	const struct known_entry *known = map_get(&reader->known, descriptor->action_entry);

	if (descriptor->action != ACTION_UNREGISTER || !known ||
	    debug_list_has(&reader->list, descriptor->kind, &known->entry))
		return NULL;
	return remove_entry(reading, descriptor->action_entry);
}

static void conclude(const struct reading *reading)
{
	const struct debug_walk *walk = &reading->walk;
	struct debug_reader *reader = reading->reader;

	if (reading->is_sweep) {
		reader->needs_sweep = walk->failed;
		reader->next_sweep_ns =
			reading->start_ns +
			excess(walk->count, SHORT_LIST_ENTRIES) * SWEEP_PAUSE_PER_ENTRY_NS;
	} else {
		reader->needs_sweep |= may_have_removed(reading);
	}
	if (!reader->needs_sweep)
		reader->swept_ns = reading->start_ns;
	reader->descriptor = walk->descriptor;
	reader->read_ns = reading->start_ns;
}

static void reading_deinit(struct reading *reading)
{
	vector_deinit(&reading->added);
	vector_deinit(&reading->removed);
}

/* ART adds a packed file before it removes those that it replaces, so the news keeps that order. */
struct error *debug_reader_read(struct debug_reader *reader, struct debug_news *news)
{
	CLEANUP(reading_deinit) struct reading reading = { reader, news };
	const struct debug_walk *walk = &reading.walk;

	for (int i = 0; !i || (walk->failed && i < MAX_WALKS); i++) {
		reading.start_ns = clock_ns(CLOCK_MONOTONIC);
		TRY(walk_list(&reading));
		if (walk->failed && !walk->count)
			return NULL;
	}
	reader->excess_bytes = excess(reader->excess_bytes,
				      (reading.start_ns - reader->read_ns) / COPY_NS_PER_BYTE);
	for (size_t i = reading.added.count; i; i--)
		TRY(add_entry(&reading, &reading.added.items[i - 1]));
	TRY(reading.is_sweep && !walk->failed ? remove_unseen(&reading) : remove_last(&reading));
	vector_for_each(change, &reading.removed)
		TRY(tell(news, *change));
	conclude(&reading);
	return NULL;
}

void debug_reader_deinit(struct debug_reader *reader)
{
	map_for_each(slot, &reader->known)
		free(slot->pointer);
	map_deinit(&reader->known);
}
