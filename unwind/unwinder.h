/*
 * The unwinder turns a snapshot and a space into a stack. It never touches the target.
 *
 * Each frame is left by the most trusted rule that leads somewhere: CFI, then code analysis, then
 * the frame pointer. A guessed return address must follow a call. Where no rule does, the stack
 * ends and says why.
 */
#pragma once

#include "core/catalog.h"
#include "core/snapshot.h"
#include "modules/space.h"
#include "modules/store.h"
#include "unwind/code.h"
#include "unwind/extension.h"
#include "unwind/hook.h"
#include "unwind/unwound.h"

struct unwinder;

/*
 * Frames go into @catalog. @store finds the images that a space lacks. @source, if not NULL, reads
 * anonymous code. Returns NULL without memory.
 */
struct unwinder *unwinder_new(struct catalog *catalog, struct store *store,
			      struct code_source *source, struct unwind_extensions extensions);
void unwinder_free(struct unwinder *unwinder);
DEFINE_OWNED(struct unwinder, unwinder_free)

/* Makes a new unwinder ignore all CFI, to show what it can do without. */
void unwinder_hide_cfi(struct unwinder *unwinder);

/* Says which bits of an arm64 return address are a signature. If 0, the space tells. */
void unwinder_set_pointer_auth_mask(struct unwinder *unwinder, uint64_t mask);

/* Has @hook asked first about each frame of the walks that follow, unless it is NULL. */
void unwinder_set_hook(struct unwinder *unwinder, struct unwind_hook *hook);

/* Finds up to @max_depth frames, which must be at least 1. It fails only without memory. */
MUST_CHECK struct error *unwinder_walk(struct unwinder *unwinder, const struct space *space,
				       const struct snapshot *snapshot, uint32_t max_depth,
				       struct unwound *result);

/*
 * Ends a stack that has just been walked where it has generated code called by a call that cannot
 * lead there. The rule was then made from other code than ran at that address.
 */
MUST_CHECK struct error *unwinder_check_entries(struct unwinder *unwinder,
						const struct space *space, enum arch arch,
						struct unwound *result);

/* The addresses that a walk of frame pointers found, the leaf first, and why it stopped. */
struct address_chain {
	enum arch arch;
	const uint64_t *addresses;
	uint32_t depth;
	enum stack_end end;
	uint64_t link_register; /* at the leaf, or 0 */
};

/* Makes a stack of as much of @chain as is credible. */
MUST_CHECK struct error *unwinder_check_chain(struct unwinder *unwinder, const struct space *space,
					      const struct address_chain *chain,
					      struct unwound *result);

/*
 * Makes a stack of all of @chain, as the tool that recorded it would show it. With @are_calls its
 * addresses are within call instructions, and not after them.
 */
MUST_CHECK struct error *unwinder_keep_chain(struct unwinder *unwinder, const struct space *space,
					     const struct address_chain *chain, bool are_calls,
					     struct unwound *result);

/* Forgets what was learnt from anonymous code, which may have been rewritten since. */
void unwinder_expire(struct unwinder *unwinder);

/* The same, for the code at some addresses. */
void unwinder_expire_range(struct unwinder *unwinder, uint64_t start, uint64_t end);

/* Drops every pointer to a frame or a rule, so that their owners may free them. */
void unwinder_forget(struct unwinder *unwinder);
