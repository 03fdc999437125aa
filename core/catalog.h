/*
 * The catalog interns the strings, modules, symbols and frames that events point to.
 *
 * The stages of a pipeline share one, on one thread, and its objects live as long as it does. It
 * grows with the distinct addresses that were sampled, not with the samples. All zeros is an empty
 * catalog. Its functions return NULL when memory runs out.
 */
#pragma once

#include "core/arena.h"
#include "core/stack.h"
#include "core/table.h"
#include "core/vector.h"

struct catalog {
	/* By id. */
	VECTOR(struct module *) modules;
	VECTOR(struct symbol *) symbols;
	VECTOR(struct frame *) frames;

	struct arena arena;
	struct arena frame_arena; /* for frames, their lines, and symbols */
	struct table string_index, module_index, symbol_index, frame_index;
};

/* @text ends at @length or at a NUL, whichever comes first. */
const char *catalog_text(struct catalog *catalog, const char *text, size_t length);
const char *catalog_string(struct catalog *catalog, const char *text);

/* @build_id may be NULL. */
const struct module *catalog_module(struct catalog *catalog, const char *path,
				    const struct build_id *build_id);

/* @name may be NULL. */
struct symbol *catalog_symbol(struct catalog *catalog, const struct module *module,
			      const char *name, uint64_t start);

/* Only the fields of @key that identify a frame count. */
struct frame *catalog_frame(struct catalog *catalog, const struct frame *key);

/* Gives @frame a copy of @lines, whose strings and symbols must be from this catalog. */
MUST_CHECK bool catalog_set_lines(struct catalog *catalog, struct frame *frame,
				  const struct source_line *lines, uint32_t count);

/* Frees all frames and symbols, whose ids start again. Strings and modules stay. */
void catalog_forget_frames(struct catalog *catalog);

void catalog_deinit(struct catalog *catalog);
