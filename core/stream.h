/* Buffered input and output on a descriptor, which may be a pipe. Neither owns the descriptor. */
#pragma once

#include <stdatomic.h>

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/error.h"

struct input {
	int fd;
	const char *name; /* for messages */
	bool may_map; /* its owner handles the SIGBUS that comes if a mapped file is truncated */
	uint64_t position; /* of the next byte to be consumed */
	struct buffer held;
	size_t consumed; /* of what is held */
};

/*
 * Points @ahead at all the bytes in hand: at least @size, unless the input ends first. It waits for
 * no more than that. They stay valid until the next peek or seek.
 */
MUST_CHECK struct error *input_peek(struct input *input, size_t size, struct cursor *ahead);

/* Moves past @size bytes of those that were peeked at. */
void input_consume(struct input *input, size_t size);

bool input_is_seekable(const struct input *input);
MUST_CHECK struct error *input_seek(struct input *input, uint64_t position);
void input_deinit(struct input *input);

/* A writer adds to @pending with the buffer functions, and calls output_spill() now and then. */
struct output {
	int fd;
	const char *name; /* for messages */
	uint64_t written;
	struct buffer pending;
	/* Optional. Once it is true, a write fails if the reader takes nothing for @patience_ms. */
	const atomic_bool *must_end;
	unsigned patience_ms;
};

/* Writes all that is pending. Fails with EPIPE if the reader has gone, ETIMEDOUT if it stalls. */
MUST_CHECK struct error *output_flush(struct output *output);

/* The same for @bytes, ahead of what is pending. It needs no memory. */
MUST_CHECK struct error *output_write(struct output *output, const void *bytes, size_t size);

/* Flushes once enough is pending to be worth a system call. */
MUST_CHECK struct error *output_spill(struct output *output);
void output_deinit(struct output *output);
