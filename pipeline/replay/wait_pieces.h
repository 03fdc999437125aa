/*
 * Finds the whole length of a wait that was recorded in pieces, as --switch-output does.
 *
 * A piece has only the length so far, and the last may be in another file of the series. So if any
 * piece turns up, all the files are read once more, for their pieces.
 */
#pragma once

#include "core/stage.h"
#include "core/vector.h"

struct wait_piece {
	uint64_t time_ns;
	uint64_t length_ns; /* so far; once sorted, that of the last piece of its wait */
	uint32_t tid;
	bool is_last;
};

/* See replay_wait_pieces(). */
struct wait_pieces {
	const char *const *paths;
	size_t path_count;
	struct error *(*read)(const char *path, struct stage *sink);
	bool is_loaded;
	VECTOR(struct wait_piece) all;
};

/* Gives the piece of @event, a sample that goes on; or NULL if it is from a pipe. */
MUST_CHECK struct error *wait_pieces_find(struct wait_pieces *pieces, const struct event *event,
					  const struct wait_piece **piece);
void wait_pieces_deinit(struct wait_pieces *pieces);
