#include "unwind/site_table.h"

#include <string.h>

bool site_table_add(struct site_table *table, const struct site *site)
{
	size_t index = site_table_home(site->tag, site->address);

	/* By now most of the sites are of processes that have ended. */
	if (table->used == SITE_TABLE_SLOTS / 2)
		site_table_clear(table);
	while (table->slots[index].tag)
		index = (index + 1) % SITE_TABLE_SLOTS;
	if (site->frame->kind == FRAME_JIT && !vector_push(&table->anonymous, (uint32_t)index))
		return false;
	table->used += !table->slots[index].frame;
	table->slots[index] = *site;
	return true;
}

void site_table_drop_anonymous(struct site_table *table, uint64_t start, uint64_t end)
{
	size_t kept = 0;

	vector_for_each(index, &table->anonymous) {
		struct site *site = &table->slots[*index];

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
