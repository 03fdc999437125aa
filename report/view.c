#include "report/view.h"

#include <errno.h>

#include "core/text.h"
#include "report/comparison.h"
#include "report/export/firefox.h"
#include "report/export/pprof.h"
#include "report/export/speedscope.h"
#include "report/folded.h"
#include "report/html.h"
#include "report/stack_list.h"
#include "report/svg.h"
#include "report/text_view.h"

const struct view_format view_formats[] = {
	{ "text", { ".txt" }, text_view_write, .shows_summary = true },
	{ "folded", { ".folded" }, folded_write },
	{ "stacks", { ".stacks" }, stack_list_write },
	{ "html", { ".html", ".htm" }, html_write, .needs_moments = true },
	{ "svg", { ".svg" }, svg_write },
	{ "pprof", { ".pprof", ".pb.gz" }, pprof_write, .is_binary = true },
	{ "speedscope",
	  { ".speedscope.json", ".speedscope" },
	  speedscope_write,
	  .needs_moments = true },
	{ "firefox", { ".json" }, firefox_write, .needs_moments = true },
	{ 0 },
};

const struct view_format view_comparison_formats[] = {
	{ "text", { ".txt" }, comparison_write_table },
	{ "folded", { ".folded" }, folded_write },
	{ "html", { ".html", ".htm" }, html_write },
	{ "svg", { ".svg" }, svg_write },
	{ 0 },
};

/* Suffixes that promise what no format gives. Any other name, such as report.out, gets text. */
static const char *const foreign_suffixes[] = {
	".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".svgz", ".pdf", ".ps",
	".eps", ".gz",	".tgz",	 ".bz2", ".xz",	  ".zst", ".zip", ".7z",   ".tar",  ".pb",  ".data",
};

static const char *list_names(const struct view_format *formats, struct buffer *names)
{
	for (const struct view_format *format = formats; format->name; format++)
		buffer_printf(names, "%s%s", names->size ? ", " : "", format->name);
	return buffer_string(names);
}

struct error *view_format_named(const struct view_format *formats, const char *name,
				const struct view_format **format)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };

	for (*format = formats; (*format)->name; ++*format) {
		if (strcmp((*format)->name, name) == 0)
			return NULL;
	}
	return error_new(EINVAL, "there is no format '%s'; the formats are %s", name,
			 list_names(formats, &names));
}

static bool has_suffix(const char *path, const char *suffix)
{
	size_t length = strlen(path), suffix_length = strlen(suffix);

	return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

static const struct view_format *find_by_suffix(const struct view_format *formats, const char *path)
{
	for (const struct view_format *format = formats; format->name; format++) {
		for (size_t i = 0; i < ARRAY_SIZE(format->extensions); i++) {
			if (format->extensions[i] && has_suffix(path, format->extensions[i]))
				return format;
		}
	}
	return NULL;
}

static bool promises_a_format(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_suffixes); i++) {
		if (has_suffix(path, foreign_suffixes[i]))
			return true;
	}
	return find_by_suffix(view_formats, path);
}

struct error *view_format_for_path(const struct view_format *formats, const char *path,
				   struct notes *notes, const struct view_format **format)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };
	const char *extension = path ? strrchr(text_basename(path), '.') : NULL;

	*format = extension ? find_by_suffix(formats, path) : formats;
	if (*format)
		return NULL;
	if (promises_a_format(path))
		return error_new(
			EINVAL,
			"%s would not be what its name says: this command writes no %s files\n"
			"Choose another name, or one of these with --format: %s.",
			path, extension, list_names(formats, &names));
	*format = formats;
	notes_add(notes, "no format has the extension %s, so %s gets %s; see --format", extension,
		  path, formats->name);
	return NULL;
}

struct columns view_cost_columns(const struct view_options *options)
{
	struct columns columns = { 0 };

	if (options->children)
		columns_add(&columns, COLUMN_CHILDREN);
	columns_add(&columns, COLUMN_SELF);
	if (options->show_samples)
		columns_add(&columns, COLUMN_SAMPLES);
	if (options->show_period)
		columns_add(&columns, COLUMN_PERIOD);
	return columns;
}

struct error *view_choose_columns(struct view_options *options, const char *list, bool is_sorted)
{
	struct columns *columns = &options->columns;

	if (*list == '+') {
		*columns = view_cost_columns(options);
		TRY(columns_parse(columns, list + 1));
		columns_add_keys(columns, &options->order);
	} else {
		TRY(columns_parse(columns, list));
		if (is_sorted) {
			columns_add_keys(columns, &options->order);
			columns_add_keys(&options->ranking, &options->order);
		}
		TRY(columns_parse(&options->ranking, list));
		if (options->show_samples)
			columns_add(columns, COLUMN_SAMPLES);
		if (options->show_period)
			columns_add(columns, COLUMN_PERIOD);
	}
	options->children = columns_have(columns, COLUMN_CHILDREN);
	options->order = columns_keys(columns);
	return NULL;
}

bool view_shows_lines(const struct view_options *options)
{
	return options->graph.by_line || (sort_order_mask(&options->order) & SORT_SOURCE_KEYS);
}

const struct profile_event *view_only_event(const struct view *view)
{
	static const struct profile_event none = { .name = "samples" };
	const struct profile_event *chosen = NULL;

	vector_for_each(event, &view->profile->events) {
		if (!event->cost.samples)
			continue;
		if (chosen) {
			notes_add(view->notes,
				  "this format holds one event, here %s; choose another with, say, "
				  "--event %s",
				  chosen->name, event->name);
			break;
		}
		chosen = event;
	}
	if (!chosen)
		notes_add(view->notes, "there are no samples");
	return chosen ?: &none;
}

struct error *view_named_tree(const struct view *view, const struct profile_event *event,
			      uint32_t group_by, struct calltree *tree)
{
	struct calltree_options options = {
		.group_by = group_by,
		.identity = view->options->addresses ? FUNCTIONS_BY_ADDRESS : FUNCTIONS_BY_NAME,
		.no_inline = view->options->no_inline,
		.mark_broken = true,
	};

	/* Two builds of a program often have two names, and so have their threads. */
	if (view->after) {
		options.identity = FUNCTIONS_BY_STABLE_NAME;
		options.group_by = 0;
	}
	TRY(calltree_build(tree, view->profile, event, &options));
	return calltree_sort_by_name(tree);
}
