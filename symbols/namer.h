/* The namer gives frames their functions, from the files at hand and the kernel's symbols. */
#pragma once

#include "core/catalog.h"
#include "modules/store.h"
#include "symbols/kallsyms.h"

/* The caller sets the first four fields, and leaves the rest zeros. */
struct namer {
	struct catalog *catalog;
	struct store *store;
	const char *kallsyms_path; /* NULL if the sampled kernel's symbols are not at hand */
	struct notes *notes;

	bool has_read_kallsyms;
	struct kallsyms kallsyms;
};

/* Sets the symbol of @frame, if one can be found. */
MUST_CHECK struct error *namer_name(struct namer *namer, struct frame *frame);
void namer_deinit(struct namer *namer);
