#include "pipeline/live/jit_watch.h"

#include "core/clock.h"
#include "modules/jit/debug_reader.h"
#include "modules/jit/debug_symbol.h"
#include "modules/process_memory.h"
#include "pipeline/track/opener.h"
#include "sampler/targets/proc.h"
#include "sampler/targets/proc_maps.h"

#define MAX_LISTS 16
#define LIST_ID_SHIFT 48
#define MAX_FILES 65536

/* With so much news, a process is not read again until it has a sample. */
#define MAX_UNSENT_BYTES (32 * MIB)

/* With more processes than this, one is left alone until it has a sample. */
#define MAX_EAGER_PROCESSES 32

/*
 * New code is often announced just after it is mapped, and one change is followed by more. So the
 * pause between readings is a fraction of the time for which neither has happened, until it is as
 * long as that between batches.
 */
#define PAUSE_DIVISOR 8
#define MIN_PAUSE_NS NS_PER_MS
#define PAUSE_AFTER_CHANGE_NS (4 * NS_PER_MS)
#define MAX_PAUSE_NS (100 * NS_PER_MS)

/* After a slow reading that brought nothing, as of a damaged list, the pause is so much longer. */
#define COST_FACTOR 50

enum search {
	SEARCHED_NOTHING,
	SEARCHED_TABLES, /* and some file has .gnu_debugdata, which is slow to inflate */
	SEARCHED_ALL,
};

struct watched {
	uint32_t pid;
	uint32_t tid; /* a thread that ran lately */
	enum search search;
	VECTOR(struct debug_reader) readers;
	struct debug_news *news; /* not yet sent, or NULL */
	struct event *carrier;	 /* the event of the present batch that is to take it, or NULL */
	uint64_t sampled_ns;
	uint64_t read_ns;
	uint64_t quiet_since_ns;
	uint64_t rest_until_ns;
	bool is_readable; /* as the last reading has found */
	bool has_main_thread_exited;
};

struct searched_file {
	struct build_id build_id;
	uint64_t size;
	struct debug_symbols symbols;
};

static void free_process(struct watched *process)
{
	vector_for_each(reader, &process->readers)
		debug_reader_deinit(reader);
	vector_deinit(&process->readers);
	debug_news_free(process->news);
	free(process);
}

DEFINE_OWNED(struct watched, free_process)

static bool read_memory(void *memory, uint64_t address, void *to, size_t size)
{
	struct watched *process = memory;
	bool has_all = process_memory_read(process->tid, address, to, size) == size ||
		       (process->tid != process->pid &&
			process_memory_read(process->pid, address, to, size) == size);

	process->is_readable |= has_all;
	return has_all;
}

static struct error *add_list(struct watched *process, uint64_t address, enum arch arch)
{
	const struct debug_reader added = { { address, arch, read_memory, process },
					    (uint64_t)process->readers.count << LIST_ID_SHIFT };

	vector_for_each(reader, &process->readers) {
		if (reader->list.address == address)
			return NULL;
	}
	TRY_ALLOC(process->readers.count == MAX_LISTS || vector_push(&process->readers, added));
	return NULL;
}

static void forget_files(struct jit_watch *watch)
{
	map_for_each(slot, &watch->files)
		free(slot->pointer);
	map_deinit(&watch->files);
}

static struct error *search_file(struct jit_watch *watch, const struct image *image,
				 bool may_inflate, struct debug_symbols *symbols)
{
	const struct build_id *id = &image->build_id;
	uint64_t key = hash_pair(hash_bytes(id->bytes, id->size), image->file_size);
	const struct searched_file *known = map_get(&watch->files, key);
	OWNED(free) struct searched_file *file = NULL;

	if (known && known->size == image->file_size && build_id_equal(&known->build_id, id) &&
	    !(may_inflate && known->symbols.has_unread_table)) {
		*symbols = known->symbols;
		return NULL;
	}
	TRY(debug_symbols_find(image, may_inflate, symbols));
	free(map_remove(&watch->files, key));
	if (watch->files.count >= MAX_FILES)
		forget_files(watch);
	TRY_ALLOC(file = malloc(sizeof(*file)));
	*file = (struct searched_file){ *id, image->file_size, *symbols };
	TRY_ALLOC(map_set(&watch->files, key, file));
	file = NULL;
	return NULL;
}

/* Gives what the loader has added to the addresses of a mapping's image. */
static bool find_bias(const struct mapping_event *mapping, uint64_t *bias)
{
	vector_for_each(segment, &mapping->image->segments) {
		*bias = mapping->start - mapping->file_offset + segment->file_offset -
			segment->address;
		if (segment->is_code &&
		    segment->file_offset < mapping->file_offset + (mapping->end - mapping->start) &&
		    segment->file_offset + segment->size > mapping->file_offset)
			return true;
	}
	return false;
}

static struct error *search_mapping(struct jit_watch *watch, struct watched *process,
				    const struct mapping_event *mapping, bool may_inflate)
{
	struct debug_symbols symbols;
	uint64_t bias;

	if (!mapping->image || !find_bias(mapping, &bias))
		return NULL;
	TRY(search_file(watch, mapping->image, may_inflate, &symbols));
	for (uint32_t i = 0; i < symbols.count; i++)
		TRY(add_list(process, bias + symbols.addresses[i], mapping->image->arch));
	if (symbols.has_unread_table)
		process->search = SEARCHED_TABLES;
	return NULL;
}

static struct error *search_process(struct jit_watch *watch, struct watched *process,
				    bool may_inflate)
{
	CLEANUP(proc_maps_deinit) struct proc_maps maps = { 0 };

	TRY(proc_maps_read(&maps, process->tid));
	if (!maps.lines.count && process->tid != process->pid) {
		proc_maps_deinit(&maps);
		TRY(proc_maps_read(&maps, process->pid));
	}
	if (maps.lines.count)
		process->search = SEARCHED_ALL;
	vector_for_each(line, &maps.lines) {
		struct event event = { EVENT_MAPPING, process->pid, maps.tid,
				       .mapping = line->mapping };
		OWNED(image_release) struct image *image = NULL;

		if (!line->is_code)
			continue;
		TRY(opener_open_mapping(watch->store, &event, NULL));
		image = event.mapping.image;
		TRY(search_mapping(watch, process, &event.mapping, may_inflate));
	}
	return NULL;
}

/* Each of an Android app's hundreds of libraries has .gnu_debugdata. */
static bool has_art(const struct watched *process)
{
	vector_for_each(reader, &process->readers) {
		if (debug_list_walk(&reader->list).descriptor.kind != DEBUG_LIST_PLAIN)
			return true;
	}
	return false;
}

static struct error *read_lists(struct watched *process)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct debug_news *news;
	size_t count;

	if (!process->readers.count || start_ns < process->rest_until_ns)
		return NULL;
	if (!process->news)
		TRY_ALLOC(process->news = calloc(1, sizeof(*news)));
	news = process->news;
	count = news->changes.count;
	process->is_readable = false;
	vector_for_each(reader, &process->readers)
		TRY(debug_reader_read(reader, news));
	if (process->is_readable)
		process->read_ns = start_ns;
	news->last_ns = process->is_readable ? 0 : process->read_ns;
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	if (news->changes.count > count)
		process->quiet_since_ns = MAX(process->quiet_since_ns,
					      start_ns - PAUSE_DIVISOR * PAUSE_AFTER_CHANGE_NS);
	else if (cpu_ns > MAX_PAUSE_NS)
		process->rest_until_ns = start_ns + COST_FACTOR * cpu_ns;
	return NULL;
}

/* A process that has never been read goes by what its parent had. */
static void send_news(struct watched *process)
{
	if (process->carrier && process->read_ns && process->news) {
		process->news->pid = process->pid;
		process->carrier->jit_news = TAKE(process->news);
	}
	process->carrier = NULL;
}

static struct error *forget_process(struct jit_watch *watch, uint32_t pid)
{
	OWNED(free_process) struct watched *process = map_remove(&watch->processes, pid);

	if (!process || !process->read_ns)
		return NULL;
	if (!process->news)
		TRY_ALLOC(process->news = calloc(1, sizeof(*process->news)));
	process->news->last_ns = process->read_ns;
	send_news(process);
	return NULL;
}

static struct watched *add_process(struct jit_watch *watch, const struct event *event)
{
	OWNED(free) struct watched *process = malloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct watched){ event->pid, event->tid, .is_readable = true };
	return map_set(&watch->processes, event->pid, process) ? TAKE(process) : NULL;
}

/* Most children soon run another program, so their lists are not read until they have a sample. */
static struct error *take_fork(struct jit_watch *watch, struct event *event)
{
	struct watched *parent = map_get(&watch->processes, event->fork.parent_pid), *child;

	TRY(forget_process(watch, event->pid));
	if (!parent)
		return NULL;
	parent->carrier = parent->carrier ?: event;
	TRY_ALLOC(child = add_process(watch, event));
	child->search = parent->search;
	vector_for_each(reader, &parent->readers)
		TRY(add_list(child, reader->list.address, reader->list.arch));
	return NULL;
}

static struct error *take_mapping(struct jit_watch *watch, struct watched *process,
				  const struct event *event)
{
	if (event->mapping.kind != FRAME_JIT)
		return process && process->search
			       ? search_mapping(watch, process, &event->mapping, false)
			       : NULL;
	TRY_ALLOC(process = process ?: add_process(watch, event));
	process->tid = event->tid;
	if (process->sampled_ns || watch->processes.count <= MAX_EAGER_PROCESSES)
		process->quiet_since_ns = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

static struct error *take_event(struct jit_watch *watch, struct event *event)
{
	struct watched *process = map_get(&watch->processes, event->pid);

	if (event->type == EVENT_MAPPING)
		return take_mapping(watch, process, event);
	if (event->type == EVENT_FORK && event->pid != event->fork.parent_pid)
		return take_fork(watch, event);
	if (event->type == EVENT_EXEC)
		return forget_process(watch, event->pid);
	if (process && event->type == EVENT_SAMPLE) {
		process->carrier = process->carrier ?: event;
		process->sampled_ns = MAX(MAX(process->sampled_ns, event->time_ns), 1);
		process->tid = event->tid;
	} else if (process && event->type == EVENT_EXIT && event->tid == event->pid) {
		process->has_main_thread_exited = true;
	}
	return NULL;
}

/* 0 if the process is read only for its samples. */
static uint64_t next_reading_ns(const struct watched *process)
{
	uint64_t pause_ns = excess(process->read_ns, process->quiet_since_ns) / PAUSE_DIVISOR;

	if (!process->quiet_since_ns || !process->readers.count || !process->is_readable ||
	    pause_ns > MAX_PAUSE_NS || (process->news && process->news->size > MAX_UNSENT_BYTES))
		return 0;
	return MAX(process->read_ns + MAX(pause_ns, MIN_PAUSE_NS), process->rest_until_ns);
}

static struct error *attend(struct jit_watch *watch, struct watched *process)
{
	uint64_t due_ns;

	if (!process->search && (process->carrier || process->quiet_since_ns))
		TRY(search_process(watch, process, false));
	if (process->search == SEARCHED_TABLES && process->carrier && !has_art(process))
		TRY(search_process(watch, process, true));
	due_ns = next_reading_ns(process);
	if ((process->carrier && process->sampled_ns >= process->read_ns) ||
	    (due_ns && due_ns <= clock_ns(CLOCK_MONOTONIC)))
		TRY(read_lists(process));
	send_news(process);
	due_ns = next_reading_ns(process);
	if (due_ns)
		watch->due_ns = MIN(watch->due_ns ?: UINT64_MAX, due_ns);
	return NULL;
}

struct error *jit_watch_poll(struct jit_watch *watch)
{
	watch->due_ns = 0;
	map_for_each(slot, &watch->processes)
		TRY(attend(watch, slot->pointer));
	return NULL;
}

static struct error *forget_ended(struct jit_watch *watch)
{
	CLEANUP(vector_deinit) id_list pids = { 0 };

	map_for_each(slot, &watch->processes) {
		const struct watched *process = slot->pointer;

		if (process->has_main_thread_exited && !proc_is_alive(process->pid))
			TRY_ALLOC(vector_push(&pids, process->pid));
	}
	vector_for_each(pid, &pids)
		TRY(forget_process(watch, *pid));
	return NULL;
}

struct error *jit_watch_follow(struct jit_watch *watch, struct batch *batch)
{
	bool has_tick = false;

	vector_for_each(entry, &batch->entries) {
		TRY(take_event(watch, entry->event));
		has_tick |= entry->event->type == EVENT_TICK;
	}
	TRY(jit_watch_poll(watch));
	return has_tick ? forget_ended(watch) : NULL;
}

void jit_watch_deinit(struct jit_watch *watch)
{
	map_for_each(slot, &watch->processes)
		free_process(slot->pointer);
	map_deinit(&watch->processes);
	forget_files(watch);
}
