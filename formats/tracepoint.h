/* A tracepoint's fields as text, by the format that the kernel gave for it. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"

/* Names the addresses that a format prints as functions. */
struct kernel_names {
	/* The function that holds *@address, which it moves to that one's start; or NULL. */
	const char *(*find)(struct kernel_names *names, uint64_t *address);
};

struct tracepoint;

/* @format is the text of a "format" file in tracefs. @names may be NULL. */
MUST_CHECK struct error *tracepoint_new(const char *format, struct kernel_names *names,
					struct tracepoint **tracepoint);

/* Takes NULL too. */
void tracepoint_free(struct tracepoint *tracepoint);
DEFINE_OWNED(struct tracepoint, tracepoint_free)

/* Adds the fields of one hit, escaped, so that they stay on one line. */
MUST_CHECK struct error *tracepoint_print(struct tracepoint *tracepoint, struct buffer *to,
					  const uint8_t *payload, size_t size);
