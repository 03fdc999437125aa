#include "unwind/site_table.h"

#include <string.h>

bool site_table_add(struct site_table *table, const struct site *site)
{
	size_t i = site_table_home(site->tag, site->address);
	uint16_t index;

	/* By now most of the sites are of processes that have ended. */
	if (table->used == SITE_TABLE_SLOTS / 2)
		site_table_clear(table);
	while (table->sites[table->slots[i]].tag)
		i = (i + 1) % SITE_TABLE_SLOTS;
	index = table->slots[i] ?: table->used + 1;
	if (site->frame->kind == FRAME_JIT && !vector_push(&table->anonymous, index))
		return false;
	table->used += !table->slots[i];
	table->slots[i] = index;
	table->sites[index] = *site;
	return true;
}

void site_table_drop_anonymous(struct site_table *table, uint64_t start, uint64_t end)
{
	size_t kept = 0;

	vector_for_each(index, &table->anonymous) {
		struct site *site = &table->sites[*index];

		if (site->address >= start && site->address < end)
			site->tag = 0;
		else
			table->anonymous.items[kept++] = *index;
	}
	table->anonymous.count = kept;
}

void site_table_clear(struct site_table *table)
{
	memset(table->slots, 0, sizeof(table->slots));
	table->used = table->anonymous.count = 0;
}

void site_table_deinit(struct site_table *table)
{
	vector_deinit(&table->anonymous);
}
