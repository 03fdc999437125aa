/*
 * The namer gives frames their functions and source lines. It is the way into this folder.
 *
 * A frame is a module and an offset. Naming has two steps, since the second costs far more:
 *  - namer_name() finds the function. For user code it asks the module's symbol tables
 *    (modules/symtab.h), and for a stripped file also Go's table, the DWARF and the CFI. For the
 *    kernel it asks the running kernel (kernel_query.h), or reads a list (kallsyms.h).
 *  - namer_add_lines() finds the file, the line and the inlined calls. They come from Go's table
 *    or from DWARF, of which dwarf/debug_info.h reads only the unit that has the address.
 *
 * The results are interned in the catalog, with names as the binary spells them; demangle.h makes
 * them readable. Where a linker has folded identical functions into one, icf.h lists them, and
 * namer_choose_folded() picks the one that the caller called.
 *
 * All of it runs on one thread, because libelf and libdw are not thread-safe.
 */
#pragma once

#include "core/buffer.h"
#include "core/catalog.h"
#include "modules/store.h"
#include "symbols/kernel_query.h"

/* The caller sets the first six fields, and leaves the rest zeros. */
struct namer {
	struct catalog *catalog;
	struct store *store;
	const char *kallsyms_path; /* NULL if the sampled kernel's symbols are not available */
	/* Optional: a list of the running kernel, to take from it the aliases that perf shows. */
	const char *aliases_path;
	struct notes *notes;
	bool keeps_debug_info; /* lines will be asked for, perhaps after their files have gone */

	bool has_read_kallsyms;
	bool lacks_kallsyms;
	struct kallsyms kallsyms;
	struct kernel_query *query; /* takes the place of the list, or is NULL */
	struct buffer path;
};

/*
 * Sets the symbol of @frame, if one can be found. A function that was stripped gets a symbol with a
 * start and no name.
 */
MUST_CHECK struct error *namer_name(struct namer *namer, struct frame *frame);

/*
 * For a frame that has the label of a fold (symbols/icf.h), gives the variant of it that is named
 * for the function that @caller has called. If that is not known, gives @frame.
 */
MUST_CHECK struct error *namer_choose_folded(struct namer *namer, struct frame *frame,
					     const struct frame *caller, struct frame **chosen);

/*
 * Sets the lines of @frame if its module has debug information available. Where that says nothing
 * of the address, the frame gets one line without a file, so that nobody need look again.
 */
MUST_CHECK struct error *namer_add_lines(struct namer *namer, struct frame *frame);

/* The same for generated code, from the @object that describes it at its own addresses. */
MUST_CHECK struct error *namer_add_generated_lines(struct namer *namer, struct frame *frame,
						   struct image *object);

/* Whether the name of @frame may be wrong: its code may be newer than the kernel's symbol list. */
bool namer_doubts(const struct namer *namer, const struct frame *frame);

/* Has the kernel's symbols read again when they are next needed. */
void namer_forget_kernel(struct namer *namer);

void namer_deinit(struct namer *namer);
