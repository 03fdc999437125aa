#include "formats/perf_data/deferred.h"

#include "core/vector.h"

#define MAX_HELD_BYTES (256 * MIB)
#define FIELD_SIZE sizeof(uint64_t)

struct held_sample {
	struct held_sample *next;
	size_t size;
	struct event event;
	uint64_t words[]; /* what the event points to: its two chains, and then its payload */
};

/* A thread's latest entry into the kernel. All samples until it returns have the same cookie. */
struct kernel_entry {
	uint64_t cookie;
	struct held_sample *first, *last;
	bool has_chain; /* it is kept, since a sample can fall between it and the return */
	VECTOR(uint64_t) chain;
};

static struct held_sample *copy_sample(const struct event *event)
{
	const struct sample *from = &event->sample;
	size_t depth = (size_t)from->kernel_depth + from->user_depth;
	size_t size = sizeof(struct held_sample) + depth * FIELD_SIZE + from->payload_size;
	struct held_sample *held = malloc(size);
	struct sample *to;

	if (!held)
		return NULL;
	*held = (struct held_sample){ .size = size, .event = *event };
	to = &held->event.sample;
	if (from->kernel_depth)
		to->kernel_chain =
			memcpy(held->words, from->kernel_chain, from->kernel_depth * FIELD_SIZE);
	if (from->user_depth)
		to->user_chain = memcpy(held->words + from->kernel_depth, from->user_chain,
					from->user_depth * FIELD_SIZE);
	if (from->payload_size)
		to->payload = memcpy(held->words + depth, from->payload, from->payload_size);
	return held;
}

static struct error *give_out(struct perf_deferred *deferred, const struct kernel_entry *entry,
			      struct event *event)
{
	deferred->unjoined_count += !entry->has_chain;
	if (entry->has_chain && entry->chain.count) {
		event->sample.user_chain = entry->chain.items;
		event->sample.user_depth = entry->chain.count;
	}
	return stage_take(deferred->stage, event);
}

static struct error *give_out_held(struct perf_deferred *deferred, struct kernel_entry *entry)
{
	while (entry->first) {
		OWNED(free) struct held_sample *held = entry->first;

		entry->first = held->next;
		deferred->held_bytes -= held->size;
		TRY(give_out(deferred, entry, &held->event));
	}
	return NULL;
}

/* Returns NULL without memory. */
static struct kernel_entry *entry_of(struct perf_deferred *deferred, uint32_t tid)
{
	struct kernel_entry *entry = map_get(&deferred->threads, tid);

	if (entry)
		return entry;
	entry = calloc(1, sizeof(*entry));
	if (entry && map_set(&deferred->threads, tid, entry))
		return entry;
	free(entry);
	return NULL;
}

/* A new cookie means that the thread has returned. The chain of any sample still held was lost. */
static struct error *set_cookie(struct perf_deferred *deferred, struct kernel_entry *entry,
				uint64_t cookie)
{
	if (entry->cookie == cookie)
		return NULL;
	TRY(give_out_held(deferred, entry));
	entry->cookie = cookie;
	entry->has_chain = false;
	return NULL;
}

struct error *perf_deferred_take_sample(struct perf_deferred *deferred, struct event *event,
					uint64_t cookie)
{
	struct kernel_entry *entry = entry_of(deferred, event->tid);
	struct held_sample *held;

	TRY_ALLOC(entry);
	TRY(set_cookie(deferred, entry, cookie));
	if (entry->has_chain)
		return give_out(deferred, entry, event);
	held = copy_sample(event);
	TRY_ALLOC(held);
	if (entry->first)
		entry->last->next = held;
	else
		entry->first = held;
	entry->last = held;
	deferred->held_bytes += held->size;
	return deferred->held_bytes > MAX_HELD_BYTES ? give_out_held(deferred, entry) : NULL;
}

struct error *perf_deferred_take_chain(struct perf_deferred *deferred, uint32_t tid,
				       uint64_t cookie, struct cursor addresses)
{
	struct kernel_entry *entry = entry_of(deferred, tid);

	TRY_ALLOC(entry);
	TRY(set_cookie(deferred, entry, cookie));
	entry->chain.count = 0;
	while (cursor_left(&addresses) >= FIELD_SIZE)
		TRY_ALLOC(vector_push(&entry->chain, cursor_u64(&addresses)));
	entry->has_chain = true;
	return give_out_held(deferred, entry);
}

static void entry_free(struct kernel_entry *entry)
{
	while (entry->first) {
		struct held_sample *held = entry->first;

		entry->first = held->next;
		free(held);
	}
	vector_deinit(&entry->chain);
	free(entry);
}

struct error *perf_deferred_end_thread(struct perf_deferred *deferred, uint32_t tid)
{
	struct kernel_entry *entry = map_remove(&deferred->threads, tid);
	struct error *error;

	if (!entry)
		return NULL;
	/* A thread that exits never returns to user space, so no chain will come. */
	entry->has_chain = true;
	entry->chain.count = 0;
	error = give_out_held(deferred, entry);
	entry_free(entry);
	return error;
}

struct error *perf_deferred_end(struct perf_deferred *deferred)
{
	map_for_each(slot, &deferred->threads)
		TRY(give_out_held(deferred, slot->pointer));
	return NULL;
}

void perf_deferred_deinit(struct perf_deferred *deferred)
{
	map_for_each(slot, &deferred->threads)
		entry_free(slot->pointer);
	map_deinit(&deferred->threads);
}
