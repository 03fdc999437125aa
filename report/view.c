#include "report/view.h"

#include <errno.h>

#include "core/text.h"
#include "report/folded.h"
#include "report/text_view.h"

static const struct view_format formats[] = {
	{ "text", ".txt", text_view_write },
	{ "folded", ".folded", folded_write },
};

struct error *view_format_named(const char *name, const struct view_format **format)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(formats[i].name, name) == 0) {
			*format = &formats[i];
			return NULL;
		}
		buffer_printf(&names, "%s%s", i ? ", " : "", formats[i].name);
	}
	return error_new(EINVAL, "there is no format '%s'; the formats are %s", name,
			 buffer_string(&names));
}

const struct view_format *view_format_for_path(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++) {
		if (text_ends_with(path, formats[i].extension))
			return &formats[i];
	}
	return &formats[0];
}

bool view_shows_lines(const struct view_options *options)
{
	return options->graph.by_line || (sort_order_mask(&options->order) & BIT(SORT_SRCLINE));
}

bool view_shows_event(const struct view *view, const struct profile_event *event)
{
	return event->cost.samples && (!view->event || view->event == event);
}
