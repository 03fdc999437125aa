#include "report/view_format.h"

#include <errno.h>

#include "core/text.h"
#include "report/comparison.h"
#include "report/export/pprof.h"

const struct view_format view_formats[] = {
	{ "text", { ".txt" }, text_view_write, .shows_keys = true, .shows_summary = true },
	{ "folded", { ".folded" }, folded_write },
	{ "stacks", { ".stacks" }, stack_list_write, .shows_keys = true },
	{ "histogram", { 0 }, histogram_view_write, .needs_lengths = true, .shows_keys = true },
	{ "html", { ".html", ".htm" }, html_write, .needs_moments = true, .needs_locks = true },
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
	if (!extension || *format)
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
