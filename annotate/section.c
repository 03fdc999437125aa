#include "annotate/section.h"

#include <inttypes.h>

#include "core/text.h"

#define FIGURE_WIDTH 16

/* The figures take half of a narrow terminal, and indented code has to fit in the rest. */
#define TAB_WIDTH 4

static void add_figure(struct annotation *annotation, struct cost cost)
{
	if (cost.samples)
		buffer_printf(&annotation->document->text, "%7.2f%% %7" PRIu64,
			      cost_percent(cost, annotation->locations.all.total), cost.samples);
	else
		buffer_repeat(&annotation->document->text, ' ', FIGURE_WIDTH);
}

void section_add_figures(struct annotation *annotation, const struct location *location)
{
	add_figure(annotation, location ? location->total : (struct cost){ 0 });
	add_figure(annotation, location ? location->self : (struct cost){ 0 });
}

void section_end_line(struct annotation *annotation, const struct location *location)
{
	document_end_line(annotation->document,
			  location ? cost_percent(location->total, annotation->locations.all.total)
				   : 0);
}

void section_add_titles(struct annotation *annotation)
{
	buffer_printf(&annotation->document->text, "#%*s%*s", FIGURE_WIDTH - 1, "Children",
		      FIGURE_WIDTH, "Self");
}

void section_add_gap(struct annotation *annotation)
{
	section_add_figures(annotation, NULL);
	buffer_text(&annotation->document->text, "     ...");
	section_end_line(annotation, NULL);
}

void section_add_code(struct annotation *annotation, char *code)
{
	struct buffer *text = &annotation->document->text;
	size_t start = text->size;

	text_escape(text, strsep(&code, "\t"));
	while (code) {
		buffer_repeat(text, ' ', TAB_WIDTH - (text->size - start) % TAB_WIDTH);
		text_escape(text, strsep(&code, "\t"));
	}
}
