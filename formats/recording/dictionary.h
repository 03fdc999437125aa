/*
 * Reads a recording's definitions into a catalog, and finds them again by their numbers.
 *
 * An error means that memory ran out. A record that makes no sense marks its cursor as failed.
 */
#pragma once

#include "core/catalog.h"
#include "formats/recording/chunk_reader.h"

struct defined_thread {
	uint32_t pid;
	uint32_t tid;
	const char *comm;
	const char *cgroup;
	uint32_t cpu; /* of its last sample */
};

/* A part of a span's @callees. */
struct callee_list {
	uint32_t start;
	uint32_t count;
};

struct defined_frame {
	struct frame *frame;
	struct callee_list callees;
};

struct defined_chain {
	uint32_t frame_number;
	uint32_t parent;
	uint32_t depth : 31;
	uint32_t was_expanded : 1;
};

/* All that a restart forgets. The first item of a vector has the number 1. */
struct dictionary_span {
	VECTOR(const char *) strings;
	VECTOR(const struct module *) modules;
	VECTOR(struct defined_thread) threads;
	VECTOR(struct symbol *) symbols;
	VECTOR(struct defined_frame) frames;
	struct name_references frame_names;

	VECTOR(struct defined_chain) chains;
	VECTOR(uint32_t) callees; /* frame numbers; each list is in the order of their ranks */
	struct callee_list roots;
	uint32_t highest_chained_frame;
	VECTOR(uint32_t) run_ends; /* the last chain of each record */
	size_t used_runs;
};

struct dictionary {
	struct catalog *catalog;
	bool replaces_names; /* also those that a frame had before this reading began */
	struct dictionary_span span;
	VECTOR(uint8_t) marks; /* by the catalog's frame ids */
	struct source_line lines[RECORD_MAX_LINES];
	VECTOR(struct frame *) stack;
};

/*
 * Takes a definition, and ignores any other record. Like dictionary_rename(), it points @renamed at
 * a frame that an earlier stack held and that now has another name, or at NULL.
 */
MUST_CHECK struct error *dictionary_define(struct dictionary *dictionary, uint64_t type,
					   struct cursor *from, struct frame **renamed);

/* Takes the fields of a later name. */
MUST_CHECK struct error *dictionary_rename(struct dictionary *dictionary, struct cursor *from,
					   struct event_context *context, struct frame **renamed);

/* These read a number, for which 0 gives NULL. */
const char *dictionary_string(const struct dictionary *dictionary, struct cursor *from);
const struct module *dictionary_module(const struct dictionary *dictionary, struct cursor *from);
struct symbol *dictionary_symbol(const struct dictionary *dictionary, struct cursor *from);

/* The last chain of the oldest CHAIN record that no sample has used yet; 0 if there is none. */
uint32_t dictionary_take_run(struct dictionary *dictionary);

/* Gives @stack the frames of @chain, which must be defined or 0, until the next call. */
MUST_CHECK struct error *dictionary_expand(struct dictionary *dictionary, uint32_t chain,
					   struct stack *stack);

void dictionary_restart(struct dictionary *dictionary);
void dictionary_deinit(struct dictionary *dictionary);
