/* Finds the places to which calls of a function return. */
#pragma once

#include "sampler/probes/ifunc.h"

/* The name of the function that a stub at @target or a @slot of the GOT leads to; or NULL. */
MUST_CHECK struct error *callers_find_import(struct image *image, uint64_t target, uint64_t slot,
					     const char **name);

/*
 * Adds the address after each call in @caller that names the function at @entry of @callee:
 * directly, or through the PLT or the GOT. The two may be one file.
 */
MUST_CHECK struct error *callers_list(struct image *caller, struct image *callee, uint64_t entry,
				      address_list *returns);
