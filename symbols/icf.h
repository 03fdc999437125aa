/*
 * Tells functions that a linker folded into one (--icf) from the aliases of a single function.
 *
 * Both are several symbols at one address. But each folded function keeps its own table of lines,
 * which lld, gold and mold all point at the one copy of the code. One that gcc has merged into
 * another (-fipa-icf) keeps a description without addresses.
 */
#pragma once

#include "modules/symtab.h"
#include "symbols/dwarf/unit.h"
#include "symbols/fold_label.h"

/* The functions that share some code. It lives as long as its image. */
struct fold {
	const char *label; /* for when nothing says which of them ran: "a or b" */
	const char *const *names;
	size_t count;
};

/* Gives NULL if @function has its code to itself. */
MUST_CHECK struct error *icf_find(struct image *image, const struct symtab_function *function,
				  const struct fold **fold);

/* The one name of @fold that is among @callees; or NULL if that is not certain. */
const char *fold_choose(const struct fold *fold, const name_list *callees);
