#include "report/columns.h"

#include <errno.h>
#include <string.h>

static const struct {
	const char *name;
	unsigned column;
} costs[] = {
	{ "overhead", COLUMN_SELF },
	{ "overhead_children", COLUMN_CHILDREN },
	{ "sample", COLUMN_SAMPLES },
	{ "period", COLUMN_PERIOD },
};

bool columns_have(const struct columns *columns, unsigned column)
{
	return memchr(columns->items, (int)column, columns->count);
}

void columns_add(struct columns *columns, unsigned column)
{
	if (!columns_have(columns, column))
		columns->items[columns->count++] = column;
}

void columns_add_keys(struct columns *columns, const struct sort_order *order)
{
	for (size_t i = 0; i < order->count; i++)
		columns_add(columns, order->keys[i]);
}

static struct error *add_named(struct columns *columns, const char *name)
{
	enum sort_key key;

	if (sort_key_find(name, &key)) {
		columns_add(columns, key);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++) {
		if (strncasecmp(costs[i].name, name, strlen(name)) == 0) {
			columns_add(columns, costs[i].column);
			return NULL;
		}
	}
	return error_new(EINVAL,
			 "there is no field '%s'; the fields are overhead, overhead_children, "
			 "sample, period, " SORT_KEY_NAMES,
			 name);
}

struct error *columns_parse(struct columns *columns, const char *list)
{
	OWNED(free) char *copy = strdup(list);
	char *rest = copy;
	const char *word;

	TRY_ALLOC(copy);
	if (!list[strspn(list, ", ")])
		return error_new(EINVAL, "--fields needs at least one field");
	while ((word = strsep(&rest, ", "))) {
		if (*word)
			TRY(add_named(columns, word));
	}
	return NULL;
}

struct sort_order columns_keys(const struct columns *columns)
{
	struct sort_order order = { 0 };

	for (size_t i = 0; i < columns->count; i++) {
		if (column_is_key(columns->items[i]))
			order.keys[order.count++] = columns->items[i];
	}
	return order;
}
