#include "sampler/bpf/offers.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "core/cursor.h"
#include "sampler/bpf/bpf_record.h"

/*
 * The kernel runs the program until it has written so much. One more offer then still fits in its
 * buffer of a page. If it did not, the program would run twice for a thread.
 */
#define READ_BYTES 2048

/* So that the rings are drained in between. */
#define MAX_READS 64

static struct error *enter_process(struct offers *offers, uint32_t pid)
{
	if (pid == offers->pid)
		return NULL;
	memory_deinit(&offers->memory);
	offers->memory = (struct memory){ .max_bytes = offers->options->stack_bytes };
	offers->pid = pid;
	offers->walkers.count = 0;
	for (struct walker_key key = { pid, 1 }; key.number < LANGUAGE_LIMIT; key.number++) {
		struct walker_description description;

		if (!bpf_map_lookup_elem(offers->walked_fd, &key, &description))
			TRY_ALLOC(vector_push(&offers->walkers, description));
	}
	return NULL;
}

static bool still_waits(const struct offers *offers, const struct waits_offer *offer)
{
	struct waiter waiter;

	return !bpf_map_lookup_elem(offers->waiters_fd, &offer->task, &waiter) &&
	       waiter.unrecorded_ns && waiter.start_ns == offer->start_ns;
}

struct error *offers_take_one(struct offers *offers, const struct waits_offer *offer,
			      struct batch *batch, size_t *copied_bytes)
{
	struct thread_landmarks landmarks = { .thread_pointer = offer->thread_pointer };
	struct bpf_sample taken;
	struct sample *sample = &taken.event.sample;

	TRY(bpf_record_decode(offer + 1, offer->record_size, &taken));
	sample->cgroup = cgroup_names_find(offers->cgroup_names, taken.cgroup_id, taken.event.tid);
	if (taken.snapshot.arch) {
		TRY(enter_process(offers, taken.event.pid));
		registers_find_landmarks(&taken.snapshot, &landmarks);
		TRY(memory_copy_stacks(&offers->memory, taken.event.tid, &landmarks,
				       &taken.snapshot));
		sample->snapshot = &taken.snapshot;
		TRY(memory_add_calls(&offers->memory, taken.event.tid, &landmarks,
				     offers->options->run_walker, &offers->walkers, sample));
		for (uint32_t i = 0; i < taken.snapshot.range_count; i++)
			*copied_bytes += taken.snapshot.ranges[i].size;
	}
	return still_waits(offers, offer) ? batch_add(batch, &taken.event) : NULL;
}

/* Leaves a part of an offer in the input. */
static struct error *take_whole_offers(struct offers *offers, struct batch *batch,
				       size_t *copied_bytes)
{
	struct buffer *input = &offers->input;

	for (;;) {
		struct cursor rest = cursor_over(input->bytes, input->size);
		const struct waits_offer *offer = cursor_bytes(&rest, sizeof(*offer));

		if (!offer || !cursor_bytes(&rest, offer->record_size))
			return NULL;
		TRY(offers_take_one(offers, offer, batch, copied_bytes));
		memmove(input->bytes, input->bytes + input->size - cursor_left(&rest),
			cursor_left(&rest));
		input->size = cursor_left(&rest);
	}
}

struct error *offers_take(struct offers *offers, int iterator, struct batch *batch, bool *is_done)
{
	size_t copied_bytes = 0;

	/* A process may have run another program since the last call. */
	offers->pid = 0;
	for (int i = 0; i < MAX_READS && copied_bytes < OFFERS_STEP_BYTES && !*is_done; i++) {
		uint8_t *room = buffer_room(&offers->input, READ_BYTES);
		ssize_t size;

		TRY_ALLOC(room);
		size = read(iterator, room, READ_BYTES);
		if (size < 0)
			return errno == EAGAIN || errno == EINTR
				       ? NULL
				       : error_system(errno, "cannot look for threads that wait");
		offers->input.size += size;
		*is_done = !size;
		TRY(take_whole_offers(offers, batch, &copied_bytes));
	}
	return NULL;
}

void offers_deinit(struct offers *offers)
{
	buffer_deinit(&offers->input);
	memory_deinit(&offers->memory);
	vector_deinit(&offers->walkers);
}
