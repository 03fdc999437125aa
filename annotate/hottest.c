/* The section that ranks a function's source lines, as `perf annotate -l` does. */
#include <inttypes.h>

#include "annotate/section.h"
#include "core/text.h"

/* Of the function's total. perf has the same limit. */
#define LEAST_PERCENT 0.5

static int compare_lines(const void *left, const void *right)
{
	const struct location *a = left, *b = right;
	int order = COMPARE(b->total.weight, a->total.weight);

	return order ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

struct error *section_write_hottest_lines(struct annotation *annotation)
{
	CLEANUP(vector_deinit) location_list hottest = { 0 };
	struct buffer *text = &annotation->document->text;

	vector_for_each(location, &annotation->locations.lines) {
		if (location->file &&
		    cost_percent(location->total, annotation->locations.all.total) > LEAST_PERCENT)
			TRY_ALLOC(vector_push(&hottest, *location));
	}
	if (!hottest.count)
		return NULL;
	vector_sort(&hottest, compare_lines);
	document_end_line(annotation->document, 0);
	section_add_titles(annotation);
	buffer_text(text, "  Hottest lines");
	document_end_heading(annotation->document);
	vector_for_each(location, &hottest) {
		section_add_figures(annotation, location);
		buffer_text(text, "  ");
		text_escape(text, text_basename(location->file));
		buffer_printf(text, ":%" PRIu32, location->line);
		section_end_line(annotation, location);
	}
	return NULL;
}
