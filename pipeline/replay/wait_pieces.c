#include "pipeline/replay/wait_pieces.h"

struct collector {
	struct stage stage;
	struct wait_pieces *pieces;
};

static struct error *collect(struct stage *stage, struct event *event)
{
	struct wait_pieces *pieces = container_of(stage, struct collector, stage)->pieces;
	const struct sample *sample = &event->sample;

	if (event->type == EVENT_SAMPLE && sample->wait_state &&
	    (sample->goes_on || sample->length_ns > sample->period))
		TRY_ALLOC(vector_push(&pieces->all,
				      (struct wait_piece){ event->time_ns,
							   sample->length_ns ?: sample->period,
							   event->tid, !sample->goes_on }));
	return NULL;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct wait_piece *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->time_ns, b->time_ns);
}

/*
 * A piece's time is a little after its end, so the pieces of one wait do not quite agree on its
 * start. But the thread's next wait starts only after this one, far from where this one did.
 */
static bool continues(const struct wait_piece *piece, const struct wait_piece *next)
{
	return !piece->is_last && next->tid == piece->tid &&
	       excess(next->time_ns, next->length_ns) <
		       excess(piece->time_ns, piece->length_ns / 2);
}

static void spread_lengths(struct wait_pieces *pieces)
{
	struct wait_piece *all = pieces->all.items;

	for (size_t first = 0, last; first < pieces->all.count; first = last + 1) {
		last = first;
		while (last + 1 < pieces->all.count && continues(&all[last], &all[last + 1]))
			last++;
		all[last].is_last = true;
		for (size_t i = first; i < last; i++)
			all[i].length_ns = all[last].length_ns;
	}
}

static struct error *load(struct wait_pieces *pieces)
{
	struct collector collector = { { .take = collect }, pieces };

	pieces->is_loaded = true;
	for (size_t i = 0; i < pieces->path_count; i++)
		TRY(pieces->read(pieces->paths[i], &collector.stage));
	vector_sort(&pieces->all, compare_pieces);
	spread_lengths(pieces);
	return NULL;
}

struct error *wait_pieces_find(struct wait_pieces *pieces, const struct event *event,
			       const struct wait_piece **piece)
{
	const struct wait_piece key = { .time_ns = event->time_ns, .tid = event->tid };

	*piece = NULL;
	if (!pieces->is_loaded)
		TRY(load(pieces));
	if (pieces->all.count)
		*piece = bsearch(&key, pieces->all.items, pieces->all.count, sizeof(key),
				 compare_pieces);
	return NULL;
}

void wait_pieces_deinit(struct wait_pieces *pieces)
{
	vector_deinit(&pieces->all);
}
