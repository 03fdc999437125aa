/* A growable array of any type. All zeros is an empty one. Growing returns false without memory. */
#pragma once

#include <stdlib.h>

#include "core/base.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector)->items))

#define vector_reserve(vector, wanted)             \
	(likely((wanted) <= (vector)->capacity) || \
	 vector_grow(&(vector)->items, &(vector)->capacity, (wanted), VECTOR_ITEM_SIZE(vector)))

#define vector_push(vector, ...)                          \
	(vector_reserve((vector), (vector)->count + 1) && \
	 ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

/*
 * Makes the vector at least @wanted items long; new items are zeros. Suits tables indexed by id.
 * Afterwards @items is never NULL, even if none are wanted.
 */
#define vector_extend(vector, wanted)                               \
	(likely((vector)->items && (wanted) <= (vector)->count) ||  \
	 (vector_reserve((vector), (size_t)(wanted) + !(wanted)) && \
	  vector_zero((vector)->items, &(vector)->count, (wanted), VECTOR_ITEM_SIZE(vector))))

#define vector_sort(vector, compare)                                                          \
	((vector)->count                                                                      \
		 ? qsort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare) \
		 : (void)0)

/* Declares @item as a pointer to each item in turn. */
#define vector_for_each(item, vector)                                \
	for (__typeof__ (&*(vector)->items)(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Takes the address of any vector, and leaves it empty. */
void vector_deinit(void *vector);

/*
 * For items that begin with a uint64_t and are sorted by it: how many have a key of at most @key.
 * The last of them is the one that may contain @key, if the items are ranges.
 */
#define vector_rank(vector, key) \
	vector_rank_of((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), (key))

/* The comparison that sorts such items. */
int vector_compare_keys(const void *a, const void *b);

/* What the macros are made of. */
MUST_CHECK bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
bool vector_zero(void *items, size_t *count, size_t wanted, size_t item_size);
size_t vector_rank_of(const void *items, size_t count, size_t item_size, uint64_t key);
