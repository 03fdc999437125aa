/* Memory for many small objects that all die together. All zeros is an empty arena. */
#pragma once

#include "core/base.h"

struct arena {
	struct arena_block *used;
	struct arena_block *spare;
	char *next;
	size_t left;
	size_t size; /* the bytes handed out */
};

/* These return memory that is aligned to 8 bytes, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_string(struct arena *arena, const char *text, size_t length);

/* Forgets the objects, and keeps their memory for the next ones. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);
