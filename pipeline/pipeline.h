/* The stages that every source's events pass through, once in order: track, unwind and name. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "modules/store.h"
#include "pipeline/track/process_table.h"

/* When to look for the inlined functions and lines of the frames that have none. */
enum lines_time {
	LINES_NEVER,
	LINES_AT_ONCE, /* before the frame's first sample is passed on */
	LINES_AT_END,  /* after the last sample; they are passed on as EVENT_NAME */
};

struct pipeline_options {
	bool is_live;	      /* the targets are running, so their memory can be read */
	bool is_one_moment;   /* all samples are of one, so no name can come later */
	uint32_t command_pid; /* unless 0: a process whose first samples fall within its exec */
	uint32_t max_stack; /* keep this many of the innermost frames; 0 sets no limit of its own */
	uint32_t skip;	    /* and then drop this many of those */
	bool demangle;
	bool names_at_once; /* the sink cannot use a name that comes after its sample */
	enum lines_time lines;
	const atomic_bool *hurry;  /* optional: once it is true, no more lines are looked for */
	const char *kallsyms_path; /* NULL if the sampled kernel's symbols are not at hand */
	struct search_paths search;
};

/* All zeros needs no deinit, and allows one. */
struct pipeline {
	struct pipeline_options options;
	struct catalog *catalog;
	struct store *store;
	struct process_table *processes; /* the track stage keeps them up to date */
	struct stage *head;		 /* takes the source's events */
	struct stage *unwind;
	struct stage *sink;
	size_t kept_names; /* in the catalog, by the last sweep */
};

MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline,
				       const struct pipeline_options *options,
				       struct catalog *catalog, struct stage *sink);
void pipeline_deinit(struct pipeline *pipeline);

/* These take over @stage, which sees spaces, or also frames. NULL means: out of memory. */
MUST_CHECK struct error *pipeline_add_before_unwinding(struct pipeline *pipeline,
						       struct stage *stage);
MUST_CHECK struct error *pipeline_add_before_naming(struct pipeline *pipeline, struct stage *stage);

/* Passes on the names and lines that the stages have held back, as at the end of a recording. */
MUST_CHECK struct error *pipeline_settle(struct pipeline *pipeline);

/* If too many files are held only for their lines, settles and lets go of them. */
MUST_CHECK struct error *pipeline_limit_files(struct pipeline *pipeline);

/* If there are too many frames, settles and frees them, with their symbols, rules and files. */
MUST_CHECK struct error *pipeline_limit_frames(struct pipeline *pipeline);

/* Frees all that, and the modules and strings that no stage marks: see core/stage.h. */
MUST_CHECK struct error *pipeline_sweep(struct pipeline *pipeline);

/* Keeps a live pipeline from growing: limits the files, and sweeps when that is due. */
MUST_CHECK struct error *pipeline_limit_memory(struct pipeline *pipeline);

/* Gives each sample its thread's name and its process's space, and each mapping its module. */
struct stage *track_stage_new(const struct pipeline *pipeline);

/* Takes off the kernel chains of live waits and wakers what is not theirs. */
struct stage *trim_stage_new(const struct pipeline *pipeline);

/* These read perf maps and jitdump files, and name generated code by them. */
struct stage *jit_track_stage_new(const struct pipeline *pipeline);
struct stage *jit_name_stage_new(const struct pipeline *pipeline);

/* Gives an EVENT_MAPPING its module, and adds it to a space that the track stage does not keep. */
MUST_CHECK struct error *track_map(struct catalog *catalog, struct space **space,
				   struct event *event);

/* Gives each sample a stack. */
struct stage *unwind_stage_new(const struct pipeline *pipeline);

/* Finds in /proc the mappings that a live sample's stack lacks, and has it unwound again. */
struct stage *mend_stage_new(const struct pipeline *pipeline);
struct stage *hole_stage_new(void);

/* Gives each frame its function and lines. @pipeline must outlive the stage. */
struct stage *name_stage_new(const struct pipeline *pipeline);
