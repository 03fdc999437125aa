#include "unwind/site_table.h"

#include <string.h>

#include "core/cleanup.h"

#define FIRST_CAPACITY 2048
#define MAX_CAPACITY (4 * MIB / sizeof(struct site))

static bool put(struct site_table *table, const struct site *site)
{
	size_t index = site_table_home(table, site->tag, site->address);

	while (table->slots[index].tag)
		index = (index + 1) & (table->capacity - 1);
	if (site->frame->kind == FRAME_JIT && !vector_push(&table->anonymous, (uint32_t)index))
		return false;
	table->used += !table->slots[index].frame;
	table->slots[index] = *site;
	return true;
}

static bool grow(struct site_table *table)
{
	CLEANUP(site_table_deinit) struct site_table old = *table;

	*table = (struct site_table){ 0 };
	table->slots = calloc(MAX(2 * old.capacity, FIRST_CAPACITY), sizeof(*table->slots));
	if (!table->slots)
		return false;
	table->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.slots[i].tag && !put(table, &old.slots[i]))
			return false;
	}
	return true;
}

/* Most of a table this full is of processes that have ended. */
static void clear(struct site_table *table)
{
	memset(table->slots, 0, table->capacity * sizeof(*table->slots));
	table->used = table->anonymous.count = 0;
}

bool site_table_add(struct site_table *table, const struct site *site)
{
	bool is_full = 2 * table->used >= table->capacity;

	if (is_full && table->capacity == MAX_CAPACITY)
		clear(table);
	else if (is_full && !grow(table))
		return false;
	return put(table, site);
}

void site_table_drop_anonymous(struct site_table *table)
{
	vector_for_each(index, &table->anonymous)
		table->slots[*index].tag = 0;
	table->anonymous.count = 0;
}

void site_table_deinit(struct site_table *table)
{
	free(table->slots);
	vector_deinit(&table->anonymous);
	*table = (struct site_table){ 0 };
}
