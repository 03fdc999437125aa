/* What one process has said of its generated code: in a perf map, a jitdump file or gdb's way. */
#pragma once

#include "modules/jit/debug_index.h"
#include "modules/jit/jitdump.h"
#include "modules/jit/log_file.h"
#include "modules/jit/origin.h"
#include "modules/jit/perf_map.h"

struct jit {
	unsigned references;
	struct jit_origin *origin; /* NULL until the owner sets it; nothing is read without */
	struct notes *notes;
	struct jit *parent; /* held; what it had at @fork_ns is here too */
	uint64_t fork_ns;   /* UINT64_MAX if the fork was not seen */

	struct perf_map map;
	struct log_file map_file;
	struct stat refused_map;
	bool is_map_stale;
	bool is_followed;	       /* as it grows, which gives its entries times */
	VECTOR(uint64_t) map_times_ns; /* those that no sample has passed yet */

	struct jitdump dump;
	struct log_file dump_file;
	char *dump_path;
	size_t pieces_passed;
	uint64_t epoch; /* rises when jit_pass_time() passes a load of code, in either file */
	bool has_been_late;
	unsigned notes_given;

	struct debug_index objects; /* from gdb's JIT interface */
	bool has_own_objects;	    /* its lists have been read, so its parent's do not count */

	uint64_t read_ns;  /* when the files were last read */
	uint64_t revision; /* rises whenever that brings something */
};

/* Returns NULL without memory. @parent may be NULL. */
struct jit *jit_new(struct jit *parent, uint64_t fork_ns, struct notes *notes);
struct jit *jit_hold(struct jit *jit);
void jit_release(struct jit *jit);
DEFINE_OWNED(struct jit, jit_release)

/* Opens the jitdump file; @located is a descriptor from file_locate(). */
MUST_CHECK struct error *jit_open_dump(struct jit *jit, int located, const char *path);

/* Reads a bounded amount of what is new, unless it has done so since @time_ns. */
MUST_CHECK struct error *jit_catch_up(struct jit *jit, uint64_t time_ns);

/* Reads all that is new. */
MUST_CHECK struct error *jit_read_all(struct jit *jit);

/* Says, once, what is wrong with the files as they are now. */
void jit_add_notes(struct jit *jit);

/* The code at @address at that time, or NULL. It is valid until the next reading. */
const struct jit_code *jit_find(const struct jit *jit, uint64_t address, uint64_t time_ns);

/* Takes what has been read of the process's lists, by the time of a sample. */
MUST_CHECK struct error *jit_take_news(struct jit *jit, struct debug_news *news, uint64_t time_ns,
				       bool wants_lines);

/* As jit_find(), for gdb's JIT interface. It is valid until the next news. */
const struct debug_function *jit_find_function(const struct jit *jit, uint64_t address,
					       uint64_t time_ns);

/* Changes whenever the answers of jit_find() may have. */
uint64_t jit_revision(const struct jit *jit);

/* Moves on to the time of a sample. Returns whether code may have been replaced meanwhile. */
bool jit_pass_time(struct jit *jit, uint64_t time_ns);

/* Whether the process buffers its jitdump records, so that the file may be far behind the code. */
bool jit_lags(const struct jit *jit);

/* Copies instructions from the jitdump file, and returns how many bytes. */
size_t jit_read_code(const struct jit *jit, uint64_t address, uint64_t time_ns, void *to,
		     size_t size);
