/*
 * The unwinder turns a snapshot (a thread's registers and copied stack) and a space (its process's
 * mappings) into a stack of frames. It never touches the target.
 *
 * A rule (rule.h) says, for one address of code, where the caller's stack pointer, return address
 * and saved registers are. Rules come from a list of sources (sources.c): a runtime's own table,
 * DWARF call frame information (CFI), analysis of the instructions (analysis/), and the frame
 * pointer. Each is made on first use, and kept with its image (rule_cache.h). A site (site_table.h)
 * is an address in one process, with its frame and its best rule, so a warm frame costs one
 * look-up.
 *
 * A walk (walk.h) starts from the snapshot's registers (frame_state.h), and applies one rule after
 * another. run_fast() in unwinder.c takes the steps whose rule is simple and leads to an address
 * that follows a call, which is nearly all of them. step.c takes the rest: it tries each rule in
 * turn (attempt.h), and if none finds a caller, ends the stack as a root (root.h) or with the
 * reason why it is short. No frame is invented.
 *
 * An architecture is a struct abi (abi.h), in a folder of its own. A runtime adds what it knows of
 * its code through extension.h, and of one process through hook.h.
 *
 * Read rule.h first, and then unwinder_walk(). docs/unwinding.md has the policy and its results.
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

/*
 * Sets which bits of an arm64 return address are a signature. If 0, they are inferred from the
 * mappings.
 */
void unwinder_set_pointer_auth_mask(struct unwinder *unwinder, uint64_t mask);

/* From now on @hook, unless it is NULL, is asked first about each frame. */
void unwinder_set_hook(struct unwinder *unwinder, struct unwind_hook *hook);

/* Finds up to @max_depth frames, which must be at least 1. It fails only without memory. */
MUST_CHECK struct error *unwinder_walk(struct unwinder *unwinder, const struct space *space,
				       const struct snapshot *snapshot, uint32_t max_depth,
				       struct unwound *result);

/*
 * Cuts a stack that has just been walked where a frame of generated code has a caller whose call
 * cannot lead to generated code. The code was then replaced after the sample, and its rule is
 * wrong.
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

/* Makes a stack of @chain, up to the first address that cannot be a return address. */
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
