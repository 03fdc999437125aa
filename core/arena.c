#include "core/arena.h"

#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 8

/* Blocks double in size, since many arenas hold little: each open file has several. */
#define FIRST_BLOCK_SIZE KIB
#define MAX_BLOCK_SIZE (64 * KIB)

struct arena_block {
	struct arena_block *next;
	size_t size;
	char bytes[];
};

static struct arena_block *pop(struct arena_block **list)
{
	struct arena_block *block = *list;

	*list = block->next;
	return block;
}

static void push(struct arena_block **list, struct arena_block *block)
{
	block->next = *list;
	*list = block;
}

static bool add_block(struct arena *arena, size_t size)
{
	struct arena_block *block;

	while (arena->spare && arena->spare->size < size)
		free(pop(&arena->spare));
	if (arena->spare) {
		block = pop(&arena->spare);
	} else {
		size = MAX(size, MIN(MAX(arena->size, FIRST_BLOCK_SIZE), MAX_BLOCK_SIZE));
		block = malloc(sizeof(*block) + size);
		if (!block)
			return false;
		block->size = size;
	}
	push(&arena->used, block);
	arena->next = block->bytes;
	arena->left = block->size;
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory;

	if (size > PTRDIFF_MAX)
		return NULL;
	size = align_up(MAX(size, 1), ALIGNMENT);
	if (size > arena->left && !add_block(arena, size))
		return NULL;
	memory = arena->next;
	arena->next += size;
	arena->left -= size;
	arena->size += size;
	return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	if (!copy)
		return NULL;
	copy[length] = '\0';
	return memcpy(copy, text, length);
}

void arena_reset(struct arena *arena)
{
	while (arena->used)
		push(&arena->spare, pop(&arena->used));
	*arena = (struct arena){ .spare = arena->spare };
}

void arena_deinit(struct arena *arena)
{
	arena_reset(arena);
	while (arena->spare)
		free(pop(&arena->spare));
}
