/*
 * Finds the places at which the calls of a function begin and end.
 *
 * A uretprobe would replace the return address. That ends a Go program when it grows its stack, and
 * a C++ program when it throws. So the probes go on the instructions that return: those of the
 * function, of its cold parts, and of the functions that it ends in by a tail call. Where one of
 * those is not known, as after a jump through a pointer, they can go on the callers instead.
 */
#pragma once

#include "sampler/probes/call_sites.h"
#include "sampler/probes/files.h"

/* The owner sets the first two, and puts the files of the functions among @files. */
struct call_finder {
	struct probe *probe;
	const struct probe_targets *targets;
	image_list files; /* the targets' others join them when they are needed */
	bool has_listed_files;
};

void call_finder_deinit(struct call_finder *finder);

/* Adds a function that is to be timed, which begins at @entry. */
MUST_CHECK struct error *call_finder_add_timed(struct call_finder *finder, struct image *image,
					       uint64_t entry);

/* Adds a function that returns a new block. */
MUST_CHECK struct error *call_finder_add_allocating(struct call_finder *finder, struct image *image,
						    uint64_t entry,
						    const struct call_signature *signature);
