/*
 * An extension teaches the unwinder about one runtime's code. Every member is optional.
 *
 * It is asked about all code, in every process, and answers from the code alone, so that its rules
 * can be cached with the image. What depends on one process or sample belongs in hook.h.
 */
#pragma once

#include "modules/space.h"
#include "unwind/rule.h"

#define MAX_EXTENSIONS 16

struct code_reader;
struct location;
struct path;
struct paths;
struct value;

struct unwind_extension {
	/* A source of rules, as in sources.c, that is trusted above CFI. */
	struct error *(*find_rule)(const struct location *at, struct rule *rule, bool *found);

	/* Whether a rule from CFI holds without a check: analysis cannot follow an interpreter. */
	bool (*trusts_cfi)(const struct rule *rule);

	/* Whether the function has made no frame yet, whatever the code ahead seems to say. */
	bool (*precedes_prologue)(struct code_reader *reader, const struct location *at);

	/*
	 * Makes the rule from a path that has left its function, and returns true, if that is not
	 * an ordinary exit. If the rule has no return address, analysis tries other paths.
	 */
	bool (*make_exit_rule)(const struct path *path, const struct abi *abi, struct rule *rule);

	/*
	 * Whether the instruction that has just raised the stack pointer by @distance has popped
	 * the return @address, which an indirect jump may then pass on.
	 */
	bool (*pops_return)(const struct paths *paths, int64_t distance, struct value *address);

	/* Whether @caller is real, though in a step within generated code it follows no call. */
	bool (*accepts_caller)(const struct space *space, struct frame_state *caller);
};

/* An image caches its rules, so all the unwinders that share images must have the same list. */
struct unwind_extensions {
	size_t count;
	struct unwind_extension items[MAX_EXTENSIONS];
};

#define for_each_extension(extension, list)                            \
	for (const struct unwind_extension *extension = (list)->items; \
	     (extension) < (list)->items + (list)->count; (extension)++)
