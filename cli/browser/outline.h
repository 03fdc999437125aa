/*
 * What the browser lists: the rows of a profile, and under each open row its callees or callers.
 *
 * An entry is known by a hash of the names on the way to it. So what is open, and where the cursor
 * is, carry over to another event, another zoom, or the next profile of a live view.
 */
#pragma once

#include "report/histogram.h"
#include "report/rows.h"
#include "report/view.h"

#define OUTLINE_NO_ENTRY SIZE_MAX

enum expansion {
	FOLD_NONE, /* nothing hangs from it, or it continues a run of calls without a fork */
	FOLD_CLOSED,
	FOLD_OPEN,
	FOLD_ALL_OPEN, /* and so is all below it that was not closed since */
};

struct outline_entry {
	uint64_t id;
	const struct row *row; /* its own, or the one that it is under */
	const struct function *function;
	uint32_t level; /* 0 for a row */
	enum expansion fold;
	struct cost total, self;
	struct cost whole; /* what its percentages are of */
};

/* Set @options and @walk, and leave the rest as zeros. */
struct outline {
	/* After a change to these, outline_build(). */
	const struct profile *profile;
	const struct profile_event *event; /* NULL if there are no samples */
	bool has_thread;
	uint32_t tid;
	char *module_path; /* owned, or NULL */

	/* After a change to these, outline_list(). */
	struct view_options options;
	enum callgraph_walk walk;
	struct buffer search;
	struct map folds; /* from an id to an enum expansion */
	bool is_all_open; /* applies to the entries that are not in @folds */

	struct cost cost; /* of the event, in the thread */
	uint64_t whole_stacks;
	const char *thread_name;
	VECTOR(struct outline_entry) entries;

	struct profile part; /* borrows all but its stacks */
	struct calltree tree;
	struct rows rows;
};

struct outline_thread {
	const struct profile_context *context;
	struct cost cost;
};

typedef VECTOR(struct outline_thread) outline_threads;

MUST_CHECK struct error *outline_build(struct outline *outline);
MUST_CHECK struct error *outline_list(struct outline *outline);

/* Lists again afterwards. */
MUST_CHECK struct error *outline_fold(struct outline *outline, size_t entry, enum expansion fold);

size_t outline_find(const struct outline *outline, uint64_t id);

/* The entry that folds @entry away: itself, or the nearest above that can. */
size_t outline_head_of(const struct outline *outline, size_t entry);

/* The row of the function of @entry, in the same thread. */
size_t outline_row_of(const struct outline *outline, size_t entry);

/* Lists the threads whose stacks hold @row, or all for NULL, the busiest first. */
MUST_CHECK struct error *outline_list_threads(const struct outline *outline, const struct row *row,
					      outline_threads *threads);

/* Lists the waits or calls whose stacks hold @row. */
MUST_CHECK struct error *outline_list_lengths(const struct outline *outline, const struct row *row,
					      histogram_lengths *lengths);

void outline_deinit(struct outline *outline);
