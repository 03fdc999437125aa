#include "core/batch.h"

#include "core/stack_pages.h"

/* Points the pointer at @field, unless it is NULL, to a copy of its @size bytes. */
static bool keep(struct batch *batch, void *field, size_t size)
{
	const void *bytes;

	memcpy(&bytes, field, sizeof(bytes));
	if (!bytes)
		return true;
	bytes = arena_copy(&batch->arena, bytes, size);
	memcpy(field, &bytes, sizeof(bytes));
	return bytes;
}

static bool keep_string(struct batch *batch, const char **text)
{
	return !*text || keep(batch, text, strlen(*text) + 1);
}

static bool keep_pages(struct batch *batch, struct stack_pages *pages)
{
	if (!pages)
		return true;
	if (!vector_push(&batch->held, pages))
		return false;
	stack_pages_hold(pages);
	return true;
}

static bool keep_snapshot(struct batch *batch, const struct snapshot **snapshot)
{
	struct snapshot *copy = arena_copy(&batch->arena, *snapshot, sizeof(*copy));

	*snapshot = copy;
	for (uint32_t i = 0; copy && i < copy->range_count; i++) {
		struct snapshot_range *range = &copy->ranges[i];

		if (!keep(batch, &range->bytes, range->size) || !keep_pages(batch, range->pages) ||
		    !keep(batch, &range->missing, snapshot_range_pages(range)))
			return false;
	}
	return copy;
}

static bool keep_sample(struct batch *batch, struct sample *sample)
{
	return keep_string(batch, &sample->comm) && keep_string(batch, &sample->cgroup) &&
	       keep(batch, &sample->kernel_chain, sample->kernel_depth * sizeof(uint64_t)) &&
	       keep(batch, &sample->user_chain, sample->user_depth * sizeof(uint64_t)) &&
	       keep(batch, &sample->calls, sample->calls_size) &&
	       keep(batch, &sample->excerpts, sample->excerpt_count * sizeof(*sample->excerpts)) &&
	       keep(batch, &sample->payload, sample->payload_size) &&
	       (!sample->snapshot || keep_snapshot(batch, &sample->snapshot));
}

static bool keep_contents(struct batch *batch, struct event *event)
{
	switch (event->type) {
	case EVENT_SAMPLE:
		return keep_sample(batch, &event->sample);
	case EVENT_MAPPING:
		return keep_string(batch, &event->mapping.path);
	case EVENT_CODE:
		return keep(batch, &event->code.bytes, event->code.size) &&
		       keep(batch, &event->code.cfi.bytes, event->code.cfi.size);
	case EVENT_EXEC:
	case EVENT_COMM:
		return keep_string(batch, &event->comm);
	default:
		return true;
	}
}

struct error *batch_add(struct batch *batch, const struct event *event)
{
	const struct batch_entry entry = {
		.time_ns = event->time_ns,
		.sequence = batch->entries.count,
		.event = arena_copy(&batch->arena, event, sizeof(*event)),
	};

	TRY_ALLOC(entry.event && keep_contents(batch, entry.event) &&
		  vector_push(&batch->entries, entry));
	return NULL;
}

struct error *batch_add_loss(struct batch *batch, uint64_t time_ns, enum loss_kind kind,
			     uint64_t count)
{
	const struct event event = { EVENT_LOSS, .time_ns = time_ns, .loss = { kind, count } };

	return count ? batch_add(batch, &event) : NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct batch_entry *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->sequence, b->sequence);
}

void batch_sort(struct batch *batch)
{
	vector_sort(&batch->entries, compare_entries);
}

void batch_reset(struct batch *batch)
{
	vector_for_each(pages, &batch->held)
		stack_pages_release(*pages);
	batch->held.count = 0;
	batch->page_bytes = 0;
	batch->entries.count = 0;
	arena_reset(&batch->arena);
}

void batch_deinit(struct batch *batch)
{
	batch_reset(batch);
	vector_deinit(&batch->held);
	vector_deinit(&batch->entries);
	arena_deinit(&batch->arena);
}
