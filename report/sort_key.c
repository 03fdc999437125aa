#include "report/sort_key.h"

#include <errno.h>
#include <string.h>

static const struct {
	const char *name, *title;
} keys[SORT_KEY_COUNT] = {
	[SORT_COMM] = { "comm", "Command" },
	[SORT_PID] = { "pid", "Pid:Command" },
	[SORT_TID] = { "tid", "Tid:Command" },
	[SORT_CGROUP] = { "cgroup", "Cgroup" },
	[SORT_DSO] = { "dso", "Shared Object" },
	[SORT_SYMBOL] = { "symbol", "Symbol" },
	[SORT_SRCLINE] = { "srcline", "Source:Line" },
	[SORT_SRCFILE] = { "srcfile", "Source File" },
	[SORT_CPU] = { "cpu", "CPU" },
	[SORT_LOCK] = { "lock", "Lock" },
};

bool sort_key_find(const char *name, enum sort_key *key)
{
	for (*key = 0; *key < SORT_KEY_COUNT; ++*key) {
		if (strncasecmp(keys[*key].name, name, strlen(name)) == 0)
			return true;
	}
	return false;
}

static struct error *add_key(struct sort_order *order, const char *word)
{
	enum sort_key key;

	if (!sort_key_find(word, &key))
		return error_new(EINVAL, "cannot sort by '%s'; the keys are " SORT_KEY_NAMES, word);
	if (!(sort_order_mask(order) & BIT(key)))
		order->keys[order->count++] = key;
	return NULL;
}

struct error *sort_order_parse(const char *list, struct sort_order *order)
{
	OWNED(free) char *copy = strdup(list);
	char *rest = copy;
	const char *word;

	TRY_ALLOC(copy);
	*order = (struct sort_order){ 0 };
	if (*rest == '+') {
		*order = SORT_ORDER_DEFAULT;
		rest++;
	}
	while ((word = strsep(&rest, ", "))) {
		if (*word)
			TRY(add_key(order, word));
	}
	return order->count ? NULL : error_new(EINVAL, "--sort needs at least one key");
}

uint32_t sort_order_mask(const struct sort_order *order)
{
	uint32_t mask = 0;

	for (size_t i = 0; i < order->count; i++)
		mask |= BIT(order->keys[i]);
	return mask;
}

const char *sort_key_title(enum sort_key key)
{
	return keys[key].title;
}
