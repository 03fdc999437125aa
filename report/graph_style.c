#include "report/graph_style.h"

#include <errno.h>
#include <string.h>

bool graph_style_parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end != text && (!*end || strcmp(end, "%") == 0) && *percent >= 0 && *percent <= 100;
}

static bool is(const char *word, const char *name)
{
	return strcmp(word, name) == 0;
}

static bool apply_word(struct graph_style *style, const char *word)
{
	if (is(word, "graph") || is(word, "fractal") || is(word, "none")) {
		style->hidden = is(word, "none");
		style->relative = is(word, "fractal");
		style->shape = GRAPH_TREE;
	} else if (is(word, "flat") || is(word, "folded")) {
		style->hidden = style->relative = false;
		style->shape = is(word, "flat") ? GRAPH_FLAT : GRAPH_FOLDED;
	} else if (is(word, "caller") || is(word, "callee")) {
		style->order = is(word, "caller") ? GRAPH_ORDER_CALLER : GRAPH_ORDER_CALLEE;
	} else if (is(word, "function") || is(word, "address") || is(word, "srcline")) {
		style->by_line = !is(word, "function");
	} else if (is(word, "percent")) {
		style->value = GRAPH_VALUE_PERCENT;
	} else if (is(word, "period") || is(word, "count")) {
		style->value = is(word, "count") ? GRAPH_VALUE_COUNT : GRAPH_VALUE_PERIOD;
	} else {
		return false;
	}
	return true;
}

static struct error *refuse(const char *word)
{
	return error_new(EINVAL,
			 "-g does not take '%s'\nIt takes graph, fractal, flat, folded or none; "
			 "one percentage; caller or callee; function or srcline; percent, "
			 "period or count",
			 word);
}

struct error *graph_style_parse(const char *list, struct graph_style *style)
{
	OWNED(free) char *copy = strdup(list);
	bool has_threshold = false;
	char *rest = copy;
	const char *word;

	TRY_ALLOC(copy);
	while ((word = strsep(&rest, ","))) {
		if (!*word || apply_word(style, word))
			continue;
		if (has_threshold || !graph_style_parse_percent(word, &style->min_percent))
			return refuse(word);
		has_threshold = true;
	}
	return NULL;
}

void graph_style_add_value(const struct graph_style *style, struct cost cost, struct cost whole,
			   struct buffer *text)
{
	if (style->value == GRAPH_VALUE_COUNT)
		buffer_decimal(text, cost.samples, 0, ' ');
	else if (style->value == GRAPH_VALUE_PERIOD)
		buffer_decimal(text, cost.weight, 0, ' ');
	else
		buffer_printf(text, "%.2f%%", cost_percent(cost, whole));
}
