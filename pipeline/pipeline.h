/*
 * A pipeline turns a source's events into samples with named stacks. Whatever the source, each
 * event goes once, and in one direction, through three stages:
 *
 *	track/   follows processes, and gives each sample the code that its process had then
 *	unwind/  makes the sample's stack, with the help of its process's runtimes
 *	name/    gives each new frame its function, its inlined functions and its lines
 *
 * The other folders drive a pipeline, each for one kind of source, and add the stages that only it
 * needs:
 *
 *	live/     a sampler, on three threads; or one look through ptrace
 *	replay/   a recording, a perf.data or text, with the filters of the commands that read those
 *	library/  snapshots and addresses that the library's caller brings, in any order
 *
 * core/stage.h says what a stage is. The stages share a catalog, which interns frames and names,
 * and a store, which opens each ELF file once. Only the tracker knows which processes exist.
 */
#pragma once

#include "pipeline/track/tracker.h"

/* All zeros needs no deinit, and allows one. It must not move. */
struct pipeline {
	struct pipeline_options options;
	struct catalog *catalog;
	struct store *store;
	struct stage *head; /* takes the source's events */
	struct tracker *tracker;
	struct stage *unwind;
	struct stage *name;
	struct stage *sink;
	size_t kept_names; /* in the catalog, by the last sweep */
};

MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline,
				       const struct pipeline_options *options,
				       struct catalog *catalog, struct stage *sink);
void pipeline_deinit(struct pipeline *pipeline);

/* These take over @stage. NULL means that there was no memory for it. */
MUST_CHECK struct error *pipeline_add_first(struct pipeline *pipeline, struct stage *stage);
MUST_CHECK struct error *pipeline_add_before_naming(struct pipeline *pipeline, struct stage *stage);
MUST_CHECK struct error *pipeline_add_after_naming(struct pipeline *pipeline, struct stage *stage);

/* Passes on the names and lines that the stages have held back, as at the end of a recording. */
MUST_CHECK struct error *pipeline_flush(struct pipeline *pipeline);

/* If too many files are held only for their lines, flushes and lets go of them. */
MUST_CHECK struct error *pipeline_limit_files(struct pipeline *pipeline);

/* If there are too many frames, flushes and frees them, with their symbols, rules and files. */
MUST_CHECK struct error *pipeline_limit_frames(struct pipeline *pipeline);

/* For a live pipeline: does both of those when due, and frees the names of ended programs. */
MUST_CHECK struct error *pipeline_limit_memory(struct pipeline *pipeline);
