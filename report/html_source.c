#include "report/html_source.h"

#include <inttypes.h>

#include "report/json.h"
#include "report/summary.h"

/* How many lines are taken on each side of one that is on a stack. */
#define CONTEXT_LINES 4
#define TAB_WIDTH 8

/* Lines of a file that are wanted. */
struct run {
	uint64_t file_and_first; /* to sort by */
	uint64_t last;
};

typedef VECTOR(struct run) runs;

static uint32_t run_file(const struct run *run)
{
	return run->file_and_first >> 32;
}

static bool want(runs *wanted, uint32_t file, uint32_t line, uint32_t context)
{
	struct run run = { (uint64_t)file << 32 | excess(line, context), (uint64_t)line + context };

	return file == HTML_NONE || !line || vector_push(wanted, run);
}

static struct error *list_runs(const struct html_tree *tree, runs *wanted)
{
	for (size_t i = 0; i < tree->sites.count; i++)
		TRY_ALLOC(want(wanted, tree->sites.items[i].file,
			       tree->calls.functions.all.items[i].line, CONTEXT_LINES));
	vector_for_each(function, &tree->functions)
		TRY_ALLOC(want(wanted, function->file, function->site->start_line, 0));
	vector_sort(wanted, vector_compare_keys);
	return NULL;
}

/* A tab would be escaped like any control character. */
static void add_line(struct buffer *json, const char *line)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	for (; *line; line++) {
		if (*line == '\t')
			buffer_repeat(&text, ' ', TAB_WIDTH - text.size % TAB_WIDTH);
		else
			buffer_u8(&text, *line);
	}
	json_string_for_page(json, buffer_string(&text));
	json->failed |= text.failed;
}

static void add_lines(struct buffer *json, const struct buffer *lines, const struct run *run,
		      const struct run *end)
{
	uint64_t number = 1, wanted_until = 0;
	size_t count = 0;

	for (size_t offset = 0; offset < lines->size; number++) {
		const char *line = (const char *)lines->bytes + offset;

		for (; run < end && (uint32_t)run->file_and_first <= number; run++)
			wanted_until = MAX(wanted_until, run->last);
		if (number <= wanted_until) {
			json_separate(json, count++);
			buffer_printf(json, "\"%" PRIu64 "\":", number);
			add_line(json, line);
		}
		offset += strlen(line) + 1;
	}
}

static bool is_newer_than_recording(const struct view *view, time_t modified)
{
	const struct summary *summary = summary_of(view->summary);
	uint64_t end_ns = summary->header.wall_time_ns + summary_duration_ns(summary);

	return summary->header.wall_time_ns && modified > (time_t)(end_ns / NS_PER_S);
}

/* The runs from @first to @end are those of one file. Returns whether that is at hand. */
static bool add_file(const struct view *view, const struct html_tree *tree, const struct run *first,
		     const struct run *end, struct buffer *json)
{
	const struct html_options *options = &view->options->html;
	struct html_source source = { 0 };
	uint64_t line_count = 0;
	bool is_found;

	for (const struct run *run = first; run < end; run++)
		line_count = MAX(line_count, run->last);
	is_found = options->read_source(options->source_context, tree->files.items[run_file(first)],
					line_count, &source);
	json->failed |= source.lines.failed;
	buffer_printf(json, "\n\"%" PRIu32 "\":", run_file(first));
	if (is_found && !source.lines.failed) {
		buffer_printf(json, "{\"isNewer\":%s,\"lines\":{",
			      is_newer_than_recording(view, source.modified) ? "true" : "false");
		add_lines(json, &source.lines, first, end);
		buffer_text(json, "}}");
	} else {
		buffer_text(json, "null");
	}
	buffer_deinit(&source.lines);
	return is_found;
}

struct error *html_source_add(const struct view *view, const struct html_tree *tree,
			      struct buffer *json)
{
	CLEANUP(vector_deinit) runs wanted = { 0 };
	bool has_any = false;

	if (!view->options->html.read_source)
		return NULL;
	TRY(list_runs(tree, &wanted));
	buffer_text(json, ",\n\"sources\":{");
	for (size_t first = 0, end = 0; first < wanted.count; first = end) {
		while (end < wanted.count &&
		       run_file(&wanted.items[end]) == run_file(&wanted.items[first]))
			end++;
		json_separate(json, first);
		has_any |= add_file(view, tree, wanted.items + first, wanted.items + end, json);
	}
	buffer_u8(json, '}');
	if (!has_any)
		notes_add(view->notes, "the page has no source text: %s",
			  wanted.count ? "no file is at hand; --source-dir says where they are"
				       : "the recording has no source lines");
	return NULL;
}
