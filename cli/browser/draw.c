/* Draws the browser's main screen: the head, the columns' titles, the entries and a bar. */
#include <inttypes.h>

#include "cli/browser/screen.h"
#include "cli/browser/state.h"
#include "core/text.h"
#include "report/text_table.h"

#define HEAD_HEIGHT 3
#define FIGURE_WIDTH 8
#define GAP 2
#define LEAST_SYMBOL_WIDTH 20

/* Columns fit this many of the first rows, so that they stay put while the list scrolls. */
#define FITTED_ROWS 500

/* Deeper entries give their level as a number, or they would be off the screen. */
#define MAX_RAILS 24

struct picture {
	struct browser *browser;
	const struct outline *outline;
	const struct view_options *options;
	size_t widths[SORT_KEY_COUNT];
	size_t first_column; /* that is shown */
	struct buffer text;
	struct pen pen;
};

size_t browser_list_height(void)
{
	return MAX(screen_height(), HEAD_HEIGHT + 2) - HEAD_HEIGHT - 1;
}

/* Puts the text that has gathered, with blanks up to @width. */
static void flush(struct picture *picture, enum ink ink, size_t width)
{
	const char *text = buffer_string(&picture->text);

	screen_put(&picture->pen, ink, text);
	if (width)
		screen_pad(&picture->pen, ink, width - MIN(width, screen_measure(text)));
	picture->text.size = 0;
}

static void add_event(struct picture *picture)
{
	const struct outline *outline = picture->outline;
	size_t count = 0, place = 0;

	vector_for_each(event, &outline->profile->events) {
		count += event->cost.samples || event == outline->event;
		place = event == outline->event ? count : place;
	}
	buffer_printf(&picture->text, " %" PRIu64 " sample%s", outline->cost.samples,
		      outline->cost.samples == 1 ? "" : "s");
	if (!outline->event)
		return;
	buffer_text(&picture->text, " of ");
	text_escape(&picture->text, outline->event->name);
	if (count > 1)
		buffer_printf(&picture->text, " (event %zu/%zu)", place, count);
}

static void draw_head(struct picture *picture)
{
	const struct browser_subject *subject = picture->browser->subject;
	const struct outline *outline = picture->outline;
	struct buffer *text = &picture->text;

	picture->pen = screen_row(0, INK_BAR, false);
	add_event(picture);
	buffer_printf(text, " in %s%.1f s, %" PRIu64 " lost",
		      picture->browser->feed ? "the last " : "",
		      (double)subject->duration_ns / NS_PER_S, subject->lost);
	if (outline->cost.samples && !subject->lacks_stack_ends) {
		/* Rounded down, so that only all are 100%. */
		uint64_t tenths = outline->whole_stacks * 1000 / outline->cost.samples;

		buffer_printf(text, ", %.1f%% whole stacks", (double)tenths / 10);
	}
	flush(picture, INK_BAR, 0);
	if (!outline->event)
		return;
	buffer_text(text, "total ");
	units_add_amount(text, outline->event->unit, outline->cost.weight);
	buffer_u8(text, ' ');
	screen_put_right(&picture->pen, INK_BAR, buffer_string(text));
	text->size = 0;
}

static void add_narrowing(struct picture *picture)
{
	struct outline *outline = &picture->browser->outline;
	struct buffer *text = &picture->text;

	if (picture->browser->is_frozen)
		buffer_text(text, " [frozen]");
	if (outline->has_thread) {
		buffer_printf(text, " [thread %" PRId32 " ", (int32_t)outline->tid);
		text_escape(text, outline->thread_name);
		buffer_u8(text, ']');
	}
	if (outline->module_path) {
		buffer_text(text, " [module ");
		text_escape(text, text_basename(outline->module_path));
		buffer_u8(text, ']');
	}
	if (outline->search.size) {
		buffer_text(text, " [search ");
		text_escape(text, buffer_string(&outline->search));
		buffer_u8(text, ']');
	}
	if (picture->options->percent_limit > 0)
		buffer_printf(text, " [from %g%%]", picture->options->percent_limit);
}

static void draw_state(struct picture *picture)
{
	static const char *const walks[] = { [CALLGRAPH_CALLEES] = "callees",
					     [CALLGRAPH_CALLERS] = "callers",
					     [CALLGRAPH_FROM_ROOT] = "callers, from the root" };

	picture->pen = screen_row(1, INK_PLAIN, false);
	add_narrowing(picture);
	flush(picture, INK_STRONG, 0);
	buffer_printf(&picture->text, " By %s", picture->options->children ? "children" : "self");
	if (!picture->options->graph.hidden)
		buffer_printf(&picture->text, ", with %s", walks[picture->outline->walk]);
	flush(picture, INK_PLAIN, 0);
	buffer_text(&picture->text, "   ");
	text_escape(&picture->text, picture->browser->subject->title);
	flush(picture, INK_FAINT, 0);
}

/* A longer cell is shown whole, and pushes the rest of its own line along. */
static void fit_columns(struct picture *picture)
{
	const struct sort_order *order = &picture->options->order;

	for (size_t column = 0; column + 1 < order->count; column++) {
		enum sort_key key = order->keys[column];
		size_t most = screen_width() / (key == SORT_SYMBOL ? 2 : 4), rows = 0;
		size_t widest = strlen(sort_key_title(key));

		vector_for_each(entry, &picture->outline->entries) {
			size_t width;

			if (entry->level)
				continue;
			text_table_add_cell(entry->row, key, &picture->text);
			width = screen_measure(buffer_string(&picture->text));
			widest = MAX(widest, MIN(width, most));
			picture->text.size = 0;
			if (++rows == FITTED_ROWS)
				break;
		}
		picture->widths[column] = widest;
	}
}

/* On a narrow terminal, the columns before the function's name make way for it. */
static void drop_columns(struct picture *picture, size_t figures_width)
{
	const struct sort_order *order = &picture->options->order;
	size_t first = order->count - 1, needed = figures_width + LEAST_SYMBOL_WIDTH;

	if (order->keys[first] != SORT_SYMBOL)
		return;
	for (; first; first--) {
		needed += picture->widths[first - 1] + GAP;
		if (needed > screen_width())
			break;
	}
	picture->first_column = first;
}

static void draw_titles(struct picture *picture)
{
	const struct view_options *options = picture->options;

	picture->pen = screen_row(2, INK_PLAIN, false);
	buffer_text(&picture->text, options->children ? " Children    Self" : "     Self");
	if (options->show_samples)
		buffer_text(&picture->text, "  Samples");
	buffer_text(&picture->text, "  ");
	drop_columns(picture, picture->text.size);
	flush(picture, INK_STRONG, 0);
	picture->pen.skip = picture->browser->viewport.left;
	for (size_t column = picture->first_column; column < options->order.count; column++) {
		buffer_text(&picture->text, sort_key_title(options->order.keys[column]));
		flush(picture, INK_STRONG, picture->widths[column] + GAP);
	}
}

static void draw_figure(struct picture *picture, const struct entry *entry, struct cost cost)
{
	enum graph_value value = entry->level ? picture->options->graph.value : GRAPH_VALUE_PERCENT;
	double percent = cost_percent(cost, entry->whole);

	if (value == GRAPH_VALUE_PERCENT)
		buffer_printf(&picture->text, "%*.2f%%", FIGURE_WIDTH - 1, percent);
	else
		buffer_printf(&picture->text, " %*" PRIu64, FIGURE_WIDTH - 1,
			      value == GRAPH_VALUE_COUNT ? cost.samples : cost.weight);
	flush(picture, cost.samples ? ink_of_percent(percent) : INK_FAINT, 0);
}

static const char *sign_of(enum fold fold)
{
	if (fold == FOLD_NONE)
		return " ";
	return fold == FOLD_CLOSED ? "+" : "-";
}

/* A caller has no cost of its own within another function's. */
static void draw_figures(struct picture *picture, const struct entry *entry)
{
	const struct view_options *options = picture->options;

	screen_put(&picture->pen, INK_PLAIN, sign_of(entry->level ? FOLD_NONE : entry->fold));
	if (options->children || entry->level)
		draw_figure(picture, entry, entry->total);
	if (!entry->level || (options->children && picture->outline->walk == CALLGRAPH_CALLEES))
		draw_figure(picture, entry, entry->self);
	else if (options->children)
		screen_pad(&picture->pen, INK_PLAIN, FIGURE_WIDTH);
	if (options->show_samples)
		buffer_printf(&picture->text, " %8" PRIu64,
			      (entry->level ? entry->total : entry->self).samples);
	buffer_text(&picture->text, "  ");
	flush(picture, INK_PLAIN, 0);
}

static enum ink ink_of_function(const struct function *function)
{
	return function->kind == FRAME_KERNEL ? INK_KERNEL : INK_PLAIN;
}

static void draw_cells(struct picture *picture, const struct entry *entry)
{
	const struct sort_order *order = &picture->options->order;

	for (size_t column = picture->first_column; column < order->count; column++) {
		enum sort_key key = order->keys[column];

		screen_pad(&picture->pen, INK_PLAIN, column > picture->first_column ? GAP : 0);
		text_table_add_cell(entry->row, key, &picture->text);
		flush(picture, key == SORT_SYMBOL ? ink_of_function(entry->function) : INK_PLAIN,
		      picture->widths[column]);
	}
}

static void draw_branch(struct picture *picture, const struct entry *entry)
{
	const struct module *module = entry->function->module, *own = entry->row->function->module;
	bool is_caller = picture->outline->walk == CALLGRAPH_CALLERS;

	for (uint32_t level = 1; level < MIN(entry->level, MAX_RAILS); level++)
		buffer_text(&picture->text, screen_glyph("\u2502 ", "| "));
	if (entry->level > MAX_RAILS)
		buffer_printf(&picture->text, "[%" PRIu32 "] ", entry->level);
	if (entry->fold == FOLD_NONE)
		buffer_text(&picture->text,
			    is_caller ? screen_glyph("\u2190", "<") : screen_glyph("\u2192", ">"));
	flush(picture, INK_FAINT, 0);
	buffer_printf(&picture->text, "%s ", entry->fold == FOLD_NONE ? "" : sign_of(entry->fold));
	flush(picture, INK_STRONG, 0);
	text_table_add_function(entry->function, &picture->text);
	flush(picture, ink_of_function(entry->function), 0);
	if (!module || (own && strcmp(module->path, own->path) == 0))
		return;
	buffer_text(&picture->text, "  ");
	text_escape(&picture->text, text_basename(module->path));
	flush(picture, INK_FAINT, 0);
}

static const char *why_empty(const struct picture *picture)
{
	if (picture->outline->cost.samples)
		return " No row matches. Esc widens the view.";
	return picture->browser->feed ? " Waiting for samples..." : " There are no samples.";
}

static void draw_entries(struct picture *picture)
{
	struct viewport *viewport = &picture->browser->viewport;
	size_t end = MIN(viewport->top + browser_list_height(), picture->outline->entries.count);

	viewport->is_cut = false;
	for (size_t i = viewport->top; i < end; i++) {
		const struct entry *entry = &picture->outline->entries.items[i];

		picture->pen = screen_row(HEAD_HEIGHT + i - viewport->top, INK_PLAIN,
					  i == viewport->cursor);
		draw_figures(picture, entry);
		picture->pen.skip = viewport->left;
		(entry->level ? draw_branch : draw_cells)(picture, entry);
		viewport->is_cut |= picture->pen.is_cut;
	}
	if (!end) {
		picture->pen = screen_row(HEAD_HEIGHT + 1, INK_PLAIN, false);
		screen_put(&picture->pen, INK_PLAIN, why_empty(picture));
	}
}

static void draw_bar(struct picture *picture)
{
	struct browser *browser = picture->browser;
	struct buffer *text = &picture->text;
	size_t count = picture->outline->entries.count, warnings = screen_warning_count();
	bool is_search = browser->prompt == PROMPT_SEARCH;

	picture->pen = screen_row(screen_height() - 1, INK_BAR, false);
	if (browser->prompt) {
		buffer_text(text,
			    is_search ? " Search: " : " Hide what is under this percentage: ");
		text_escape(text,
			    buffer_string(is_search ? &browser->outline.search : &browser->limit));
		buffer_u8(text, '_');
	} else if (browser->message) {
		buffer_printf(text, " %s", browser->message);
	} else {
		buffer_printf(text, " ? help  Enter open  v %s  / search  %s  a annotate  q quit",
			      picture->outline->walk == CALLGRAPH_CALLEES ? "callers" : "callees",
			      browser->feed ? "f freeze" : "t,d zoom");
	}
	flush(picture, INK_BAR, 0);
	if (warnings)
		buffer_printf(text, "%zu warning%s at exit  ", warnings, warnings == 1 ? "" : "s");
	buffer_printf(text, "%zu/%zu ", browser->viewport.cursor + !!count, count);
	screen_put_right(&picture->pen, INK_BAR, buffer_string(text));
}

void browser_draw(struct browser *browser)
{
	struct picture picture = { browser, &browser->outline, &browser->outline.options };

	screen_begin();
	fit_columns(&picture);
	draw_head(&picture);
	draw_state(&picture);
	draw_titles(&picture);
	draw_entries(&picture);
	draw_bar(&picture);
	screen_show();
	buffer_deinit(&picture.text);
}
