/*
 * A rule cache keeps all that has been learnt about some code: an image's, or the anonymous code of
 * one process. A location is an address in that code, with all that it takes to make a rule there.
 */
#pragma once

#include "core/arena.h"
#include "core/table.h"
#include "modules/cfi_table.h"
#include "unwind/analysis/imports.h"
#include "unwind/analysis/jumps.h"
#include "unwind/analysis/walked_functions.h"
#include "unwind/extension.h"

/* The files that may have a .debug_frame, in the order in which they are tried. */
enum debug_frame_file {
	DEBUG_FRAME_IN_IMAGE,
	DEBUG_FRAME_IN_DEBUGDATA,
	DEBUG_FRAME_IN_DEBUG_FILE,
	DEBUG_FRAME_FILE_COUNT,
};

/* What holds only while the code stays the same. The maps go by address, and keep 1 + a bool. */
struct code_facts {
	struct map rules[FRAME_METHOD_COUNT]; /* these keep pointers: see sources.c */
	struct map follows_call;
	struct map call_targets;	  /* this keeps the targets of direct calls */
	struct map may_leave, may_return; /* see callees.h */
	struct map popped_arguments;	  /* see x86/arguments_32.c */
	struct map data_in_code;	  /* see arm/pools.c */
	struct imports imports;
	struct jumps jumps;
	struct walked_functions large_functions;
	uint64_t decoded_count; /* a measure of the analysis's work */
	struct map decoded;	/* pointers to recent @instructions: see code_reader.c */
	struct arena instructions;
};

/* All zeros is an empty one. */
struct rule_cache {
	struct code_facts facts;
	struct cfi_table *eh_frame; /* the image's, once it has been asked for a rule; or NULL */
	struct cfi_table debug_frames[DEBUG_FRAME_FILE_COUNT];
	struct section exidx;
	struct table interned;
	struct arena arena;
};

struct location {
	const struct abi *abi;
	const struct unwind_extensions *extensions;
	struct rule_cache *cache;
	struct code code;
	uint64_t address;
	bool is_return;			 /* the frame is in the call that ends at @address */
	const struct snapshot *snapshot; /* of a thread that was interrupted here; or NULL */
};

/* An address within the location's instruction, by which tables are searched. */
static inline uint64_t location_instruction(const struct location *at)
{
	return (at->address & ~at->abi->mode_bit) - at->is_return;
}

/* Gives the cache that @image owns. */
MUST_CHECK struct error *rule_cache_of(struct image *image, struct rule_cache **cache);
void rule_cache_deinit(struct rule_cache *cache);

/* Forgets the facts. The rules that the cache has given stay valid. */
void rule_cache_forget_code(struct rule_cache *cache);

/* The cache's one copy of a rule or an expression; or NULL, without memory. */
const void *rule_cache_intern(struct rule_cache *cache, const void *bytes, size_t size);

MUST_CHECK struct error *rule_cache_follows_call(const struct location *at, bool *follows_call);

/* As the ABI's call_target(), for the call that returns to @address. */
MUST_CHECK struct error *rule_cache_call_target(const struct location *at, uint64_t address,
						uint64_t *target);
