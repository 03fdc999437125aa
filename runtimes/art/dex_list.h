/*
 * The dex files of a running process, which ART lists in __dex_debug_descriptor, and when each was
 * loaded. A sample is unwound some time after it was taken, so the list may have changed since.
 */
#pragma once

#include "core/error.h"
#include "core/vector.h"
#include "modules/jit/debug_list.h"
#include "runtimes/art/dex_header.h"

#define DEX_LIST_MAX_FILES 4096

struct listed_dex {
	struct debug_entry entry;
	struct dex_header header;
	/* In between, no other file can have been at its address. */
	uint64_t from_ns;
	uint64_t until_ns; /* UINT64_MAX while it is in the list */

	/* For the list's owner. */
	bool is_sought;
	struct dex *dex;
	const struct module *module;
	uint64_t module_start; /* the address from which offsets in the module count */
};

/* The caller sets @source, and leaves the rest zeros. */
struct dex_list {
	struct debug_list source;
	VECTOR(struct listed_dex)
	files; /* also those that have been unloaded, until they are dropped */
	struct debug_descriptor descriptor;
	uint64_t read_ns;  /* when the list was last seen to be as that says */
	bool has_unloaded; /* the process has done so at some time */
	bool is_final;	   /* it cannot be read now, and is taken to have stayed as it was */
};

/* Reads the list again. Sets *@has_changed if any file has come or gone. */
MUST_CHECK struct error *dex_list_read(struct dex_list *list, uint64_t now_ns, bool *has_changed);

static inline bool dex_list_covers(const struct dex_list *list, uint64_t time_ns)
{
	return time_ns <= list->read_ns || list->is_final;
}

static inline uint64_t listed_dex_start(const struct listed_dex *file)
{
	return file->entry.file_address - file->header.offset;
}

static inline bool listed_dex_holds(const struct listed_dex *file, uint64_t address)
{
	return address - listed_dex_start(file) < file->header.extent_size;
}
