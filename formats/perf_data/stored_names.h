/*
 * The names that a perf.data holds itself: simpleperf's tables of the functions that were sampled,
 * and the kernel's announcements of BPF programs.
 */
#pragma once

#include "core/catalog.h"
#include "core/cursor.h"
#include "core/event.h"
#include "core/map.h"

/* The caller sets @catalog, and leaves the rest zeros. */
struct stored_names {
	struct catalog *catalog;
	struct map files;	/* by their interned paths */
	struct map symbol_maps; /* the modules of those files, by pid */
	struct arena names;
};

/* Reads SIMPLEPERF_FEATURE_FILE, or with @is_protobuf its successor, as far as it is intact. */
MUST_CHECK struct error *stored_names_parse(struct stored_names *stored, struct cursor feature,
					    bool is_protobuf);

/* Makes all of a piece of kernel code, whose module has the interned @name, one function. */
MUST_CHECK struct error *stored_names_add_kernel_code(struct stored_names *stored, const char *name,
						      uint64_t start, uint64_t size);

/* These take interned paths. A file is listed if any sample has a frame in it. */
bool stored_names_has_file(const struct stored_names *stored, const char *path);
bool stored_names_has_functions(const struct stored_names *stored, const char *path);
bool stored_names_is_dex(const struct stored_names *stored, const char *path);

/* Learns where the file at the interned @path is mapped. */
MUST_CHECK struct error *stored_names_place(struct stored_names *stored, const char *path,
					    const struct mapping_event *mapping, bool is_code);

/* Sets the symbol of @frame, if its name is stored. */
MUST_CHECK struct error *stored_names_apply(const struct stored_names *stored, struct frame *frame);
void stored_names_deinit(struct stored_names *stored);
