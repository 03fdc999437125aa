/*
 * Pairs each end with its beginning: a wake-up with its wait, or a free with its allocation.
 *
 * A beginning is kept under its owner, which is a thread or a process, and a key that its end has
 * too. All zeros is an empty set.
 *
 * A call and its return are paired in the kernel instead (bpf/calls.bpf.h), where the pair decides
 * whether a stack is copied at all.
 */
#pragma once

#include "core/error.h"
#include "core/map.h"

/* The first member of whatever is kept. */
struct beginning {
	uint32_t owner;
	uint64_t key;
	uint64_t time_ns;
	void (*free)(struct beginning *beginning); /* NULL if free(3) is enough */
};

struct pairs {
	struct map owners; /* each has a struct map of beginnings, which is not empty */
};

void beginning_free(struct beginning *beginning);

/* Takes over @beginning, even if it fails. An earlier one with that owner and key ends. */
MUST_CHECK struct error *pairs_begin(struct pairs *pairs, struct beginning *beginning);

/* Gives the beginning, or NULL. */
void *pairs_find(const struct pairs *pairs, uint32_t owner, uint64_t key);

/* These free one beginning, or all of an owner's, if there are any. */
void pairs_end(struct pairs *pairs, uint32_t owner, uint64_t key);
void pairs_end_owner(struct pairs *pairs, uint32_t owner);

/* Sets *@ends to have the beginning freed. It must not change the set in any other way. */
typedef struct error *pairs_visitor(void *context, struct beginning *beginning, bool *ends);

/* These visit the beginnings of one owner, or of all, in no order. */
MUST_CHECK struct error *pairs_visit_owner(struct pairs *pairs, uint32_t owner,
					   pairs_visitor *visit, void *context);
MUST_CHECK struct error *pairs_visit(struct pairs *pairs, pairs_visitor *visit, void *context);

/* Leaves an empty set. */
void pairs_deinit(struct pairs *pairs);
