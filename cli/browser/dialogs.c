/* The browser's other screens: help, the recording's summary, annotation, lengths and threads. */
#include <inttypes.h>

#include "annotate/annotate.h"
#include "cli/browser/state.h"
#include "core/text.h"
#include "report/summary.h"
#include "report/text_table.h"

static const struct {
	const char *keys; /* NULL for a heading */
	const char *purpose;
	bool is_live;
} help[] = {
	{ NULL, "Move" },
	{ "Up Down PgUp PgDn", "Also Space, Home and End" },
	{ "Left Right", "Scroll long names" },
	{ "g", "Go to the row of this caller or callee" },
	{ NULL, "Open" },
	{ "Enter +", "Open or close one level" },
	{ "e c", "Open all below this line; close it" },
	{ "E C", "Open everything; close everything" },
	{ "v", "Switch between callees and callers" },
	{ "a", "Annotate: samples by source line and by instruction" },
	{ "H", "Histogram of the lengths of this row's waits or calls" },
	{ NULL, "Narrow" },
	{ "/", "Search for functions by a part of their name" },
	{ "t T", "Zoom to this row's busiest thread; choose a thread" },
	{ "d k", "Zoom to this module; to the kernel" },
	{ "L", "Hide what is under a percentage" },
	{ "Esc", "Undo the search, then each zoom" },
	{ NULL, "Show" },
	{ "o n", "Order by children or by self; show numbers of samples" },
	{ "Tab Shift-Tab", "The next event; the one before" },
	{ "f z", "Freeze or thaw; forget the samples so far", true },
	{ "i", "About the recording, its losses and its broken stacks" },
	{ "q", "Quit" },
};

static struct error *show(const struct document *document, const char *title)
{
	TRY_ALLOC(!document->text.failed);
	pager_read(document, title);
	return NULL;
}

struct error *dialog_help(const struct browser *browser)
{
	CLEANUP(document_deinit) struct document document = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(help); i++) {
		if (!help[i].keys) {
			buffer_printf(&document.text, " %s", help[i].purpose);
			document_end_heading(&document);
		} else if (browser->feed || !help[i].is_live) {
			buffer_printf(&document.text, "   %-20s%s", help[i].keys, help[i].purpose);
			document_end_line(&document, 0);
		}
	}
	return show(&document, "Keys");
}

struct error *dialog_info(const struct browser *browser)
{
	const struct browser_subject *subject = browser->subject;
	CLEANUP(document_deinit) struct document document = { 0 };
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	text_escape(&document.text, subject->title);
	document_end_heading(&document);
	buffer_printf(&text, "\nDuration: %.3f s\nLost samples: %" PRIu64 "\n",
		      (double)subject->duration_ns / NS_PER_S, subject->lost);
	vector_for_each(event, &subject->profile->events) {
		text_escape(&text, event->name);
		buffer_printf(&text, ": %" PRIu64 " samples, ", event->cost.samples);
		units_add_amount(&text, event->unit, event->cost.weight);
		buffer_u8(&text, '\n');
	}
	if (subject->summary) {
		summary_explain(subject->summary, &text);
		summary_explain_methods(summary_of(subject->summary), &text);
	}
	document_add_text(&document, buffer_string(&text));
	return show(&document, "About the recording");
}

struct error *dialog_annotate(const struct browser *browser, const struct function *function)
{
	const struct outline *outline = &browser->outline;
	struct annotate_options options = ANNOTATE_OPTIONS_DEFAULT;
	CLEANUP(document_deinit) struct document document = { 0 };
	CLEANUP(buffer_deinit) struct buffer title = { 0 };

	options.symfs = browser->subject->symfs;
	options.no_inline = outline->options.no_inline;
	TRY(annotate_function(&options, &outline->part, outline->event, function, &document));
	text_escape(&title, function->name);
	return show(&document, buffer_string(&title));
}

struct error *dialog_histogram(struct browser *browser, const struct row *row)
{
	const struct outline *outline = &browser->outline;
	const struct sort_order *order = &outline->options.order;
	CLEANUP(vector_deinit) histogram_lengths lengths = { 0 };
	CLEANUP(document_deinit) struct document document = { 0 };
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	TRY(outline_list_lengths(outline, row, &lengths));
	if (!lengths.count) {
		browser->message = "Only the waits and calls of a recording have lengths";
		return NULL;
	}
	histogram_add(&text, outline->event, &lengths);
	document_add_text(&document, buffer_string(&text));
	text.size = 0;
	buffer_text(&text, "Lengths: ");
	text_table_add_cell(row, order->keys[order->count - 1], &text);
	TRY_ALLOC(!text.failed);
	return show(&document, buffer_string(&text));
}

struct error *dialog_choose_thread(const struct browser *browser,
				   const struct profile_context **thread)
{
	CLEANUP(vector_deinit) outline_threads threads = { 0 };
	CLEANUP(document_deinit) struct document document = { 0 };
	size_t line;

	*thread = NULL;
	TRY(outline_list_threads(&browser->outline, NULL, &threads));
	vector_for_each(each, &threads) {
		double percent = cost_percent(each->cost, browser->outline.event->cost);

		buffer_printf(&document.text, "%7.2f%%  pid %-7" PRId32 "  tid %-7" PRId32 "  ",
			      percent, (int32_t)each->context->pid, (int32_t)each->context->tid);
		text_escape(&document.text, each->context->comm);
		document_end_line(&document, percent);
	}
	TRY_ALLOC(!document.text.failed);
	if (threads.count && pager_choose(&document, "Threads", &line))
		*thread = threads.items[line].context;
	return NULL;
}
