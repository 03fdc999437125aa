/* The section that ranks a function's source lines, as `perf annotate -l` does. */
#include <inttypes.h>

#include "cli/annotate/section.h"
#include "core/text.h"

/* Of the function's total. perf has the same limit. */
#define LEAST_PERCENT 0.5

static int compare_lines(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;
	int order = COMPARE(b->total.weight, a->total.weight);

	return order ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

struct error *section_write_hottest_lines(struct annotation *annotation)
{
	CLEANUP(vector_deinit) spot_list hottest = { 0 };
	struct buffer *text = &annotation->sheet->text;

	vector_for_each(spot, &annotation->spots.lines) {
		if (spot->file &&
		    cost_percent(spot->total, annotation->spots.all.total) > LEAST_PERCENT)
			TRY_ALLOC(vector_push(&hottest, *spot));
	}
	if (!hottest.count)
		return NULL;
	vector_sort(&hottest, compare_lines);
	sheet_end_line(annotation->sheet, 0);
	section_add_titles(annotation);
	buffer_text(text, "  Hottest lines");
	sheet_end_heading(annotation->sheet);
	vector_for_each(spot, &hottest) {
		section_add_figures(annotation, spot);
		buffer_text(text, "  ");
		text_escape(text, text_basename(spot->file));
		buffer_printf(text, ":%" PRIu32, spot->line);
		section_end_line(annotation, spot);
	}
	return NULL;
}
