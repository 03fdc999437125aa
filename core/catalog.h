/*
 * The catalog interns the strings, modules, symbols and frames that events point to.
 *
 * The stages of a pipeline share one, on one thread. It grows with the distinct addresses that were
 * sampled, not with the samples. Its objects live as long as it does, unless its owner has it
 * forget the frames or sweeps it. All zeros is an empty catalog. Its functions return NULL when
 * memory runs out.
 */
#pragma once

#include "core/arena.h"
#include "core/event.h"
#include "core/table.h"
#include "core/vector.h"

struct catalog {
	/* By id. */
	VECTOR(struct module *) modules; /* NULL where one has been swept */
	VECTOR(struct symbol *) symbols;
	VECTOR(struct frame *) frames;

	size_t used_module_ids;	  /* no id below this is free */
	struct arena frame_arena; /* for frames, their lines, and symbols */
	struct table string_index, module_index, symbol_index, frame_index;
};

/* @text ends at @length or at a NUL, whichever comes first. */
const char *catalog_text(struct catalog *catalog, const char *text, size_t length);
const char *catalog_string(struct catalog *catalog, const char *text);

/* These replace strings with the catalog's copies, and NULL with "". False without memory. */
MUST_CHECK bool catalog_keep(struct catalog *catalog, const char **text);
MUST_CHECK bool catalog_keep_header(struct catalog *catalog, struct header *header);

/* @build_id may be NULL. */
const struct module *catalog_module(struct catalog *catalog, const char *path,
				    const struct build_id *build_id);

/*
 * The same, for objects that a long recording keeps making. catalog_sweep() frees such a weak
 * object, unless it was marked since the last sweep or was ever asked for as an ordinary one.
 */
const char *catalog_weak_text(struct catalog *catalog, const char *text, size_t length);
const char *catalog_weak_string(struct catalog *catalog, const char *text);
const struct module *catalog_weak_module(struct catalog *catalog, const char *path,
					 const struct build_id *build_id);

/* These take a catalog's object, or NULL. */
void catalog_mark_string(const char *string);
void catalog_mark_module(const struct module *module);

/* There must be no frames or symbols. The ids of the modules that go are used again. */
void catalog_sweep(struct catalog *catalog);

/* How many strings and modules it holds. */
static inline size_t catalog_name_count(const struct catalog *catalog)
{
	return catalog->string_index.count + catalog->module_index.count;
}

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
