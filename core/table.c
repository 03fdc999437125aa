#include "core/table.h"

#include <stdlib.h>

#define FIRST_CAPACITY 16

static void place(struct table *table, struct table_slot slot)
{
	size_t index = slot.hash & (table->capacity - 1);

	while (table->slots[index].item)
		index = (index + 1) & (table->capacity - 1);
	table->slots[index] = slot;
	table->count++;
}

static bool grow(struct table *table)
{
	struct table grown = { .capacity = MAX(table->capacity * 2, FIRST_CAPACITY) };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < table->capacity; i++) {
		if (table->slots[i].item)
			place(&grown, table->slots[i]);
	}
	free(table->slots);
	*table = grown;
	return true;
}

bool table_add(struct table *table, uint64_t hash, void *item)
{
	if (table->count * 3 >= table->capacity * 2 && !grow(table))
		return false;
	place(table, (struct table_slot){ .hash = hash, .item = item });
	return true;
}

/* Starting after a free slot, each item that stays can only move back, into a slot already seen. */
void table_filter(struct table *table, bool (*keeps)(void *item, void *context), void *context)
{
	size_t start = 0;

	while (start < table->capacity && table->slots[start].item)
		start++;
	for (size_t i = 1; i < table->capacity; i++) {
		struct table_slot *old = &table->slots[(start + i) & (table->capacity - 1)];
		struct table_slot slot = *old;

		if (!slot.item)
			continue;
		old->item = NULL;
		table->count--;
		if (keeps(slot.item, context))
			place(table, slot);
	}
}

void table_deinit(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}
