/*
 * Numbers what a recording's events refer to, and writes each definition at its first use.
 *
 * Numbers count from 1 in each span; 0 stands for NULL. When memory runs out the interner is marked
 * as failed, for good, and its owner checks once.
 */
#pragma once

#include "core/arena.h"
#include "core/chains.h"
#include "core/event.h"
#include "core/table.h"
#include "formats/recording/chunk_writer.h"

#define INTERNER_RECENT_STACKS 256

struct interned_thread {
	const char *comm;
	const char *cgroup;
	uint32_t number;
	uint32_t cpu; /* of its last sample */
};

struct interned_frame {
	uint32_t number;
	bool is_in_file; /* in this span or an earlier one */
};

struct recent_frame {
	const struct frame *frame;
	uint32_t number;
	uint32_t chain;
};

/* A recent stack, the root first. A thread's next stack mostly begins the same way. */
struct recent_stack {
	VECTOR(struct recent_frame) steps;
};

/* The steps of chains from and to a frame. Most frames have one caller, which needs no map. */
struct frame_steps {
	uint32_t callee_count;
	uint32_t first_caller;
	uint32_t first_code; /* of the step from that one; 0 if there is none yet */
};

/* All that a restart forgets. */
struct interner_span {
	struct arena arena;
	struct table strings;
	struct map threads;
	VECTOR(uint32_t) modules, symbols; /* numbers, by the catalog's ids */
	uint32_t module_count, thread_count, symbol_count, frame_count;
	struct name_references frame_names;

	struct chains chains;
	VECTOR(struct frame_steps) steps; /* by a frame's number; 0 is the caller of roots */
	struct map later_codes;		  /* by the numbers of a caller and its callee */
	uint32_t highest_chained_frame;
	struct recent_stack recent_stacks[INTERNER_RECENT_STACKS];
};

struct interner {
	struct chunk_writer *chunks;
	VECTOR(struct interned_frame) frames; /* by the catalog's ids */
	struct interner_span span;
	bool failed;
};

uint32_t interner_string(struct interner *interner, const char *text);
uint32_t interner_module(struct interner *interner, const struct module *module);
uint32_t interner_symbol(struct interner *interner, const struct symbol *symbol);

/* The thread of a sample, as it is named now; NULL on failure. */
struct interned_thread *interner_thread(struct interner *interner, const struct event *event);

/* The chain of @stack. @is_new says that a record was written for it just now. */
uint32_t interner_chain(struct interner *interner, uint32_t tid, const struct stack *stack,
			bool *is_new);

/* The number under which to rename @frame; 0 if the file does not hold it. */
uint32_t interner_frame_to_rename(struct interner *interner, const struct frame *frame);

/* Adds the fields that hold the symbol and lines of @frame. */
void interner_add_name(struct interner *interner, struct buffer *to, const struct frame *frame,
		       struct name_references *references);

/* Ends a record that holds the name of @frame. */
void interner_add_start_lines(struct buffer *to, const struct frame *frame);

/* How many definitions the span holds. */
size_t interner_count(const struct interner *interner);
void interner_restart(struct interner *interner);

/* The file holds none of the catalog's frames. A restart must follow. */
void interner_forget_frames(struct interner *interner);
void interner_deinit(struct interner *interner);
