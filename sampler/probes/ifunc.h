/*
 * The symbol of an IFUNC, such as memcpy, is only a resolver: it runs once, and picks one of
 * several functions to take the calls. To run it would be to run a target's code as root, and its
 * choice depends on the target's environment. So its code is read for all that it could pick.
 */
#pragma once

#include "modules/image.h"

typedef VECTOR(uint64_t) address_list;

/* Adds the start of every function whose address @resolver takes. */
MUST_CHECK struct error *ifunc_list_choices(struct image *image, const GElf_Sym *resolver,
					    address_list *choices);
