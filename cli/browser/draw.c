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

/* Deeper entries show their level as a number, since indenting would push them off the screen. */
#define MAX_RAILS 24

struct drawing {
	struct browser *browser;
	const struct outline *outline;
	const struct view_options *options;
	size_t widths[SORT_KEY_COUNT];
	size_t first_column; /* that is shown */
	struct buffer text;
	struct row_writer out;
};

size_t browser_list_height(void)
{
	return MAX(screen_height(), HEAD_HEIGHT + 2) - HEAD_HEIGHT - 1;
}

/* Puts the text that has gathered, with blanks up to @width. */
static void flush(struct drawing *drawing, enum style style, size_t width)
{
	const char *text = buffer_string(&drawing->text);

	screen_put(&drawing->out, style, text);
	if (width)
		screen_pad(&drawing->out, style, width - MIN(width, screen_measure(text)));
	drawing->text.size = 0;
}

static void add_event(struct drawing *drawing)
{
	const struct outline *outline = drawing->outline;
	size_t count = 0, place = 0;

	vector_for_each(event, &outline->profile->events) {
		count += event->cost.samples || event == outline->event;
		place = event == outline->event ? count : place;
	}
	buffer_printf(&drawing->text, " %" PRIu64 " sample%s", outline->cost.samples,
		      outline->cost.samples == 1 ? "" : "s");
	if (!outline->event)
		return;
	buffer_text(&drawing->text, " of ");
	text_escape(&drawing->text, outline->event->name);
	if (count > 1)
		buffer_printf(&drawing->text, " (event %zu/%zu)", place, count);
}

static void draw_head(struct drawing *drawing)
{
	const struct browser_subject *subject = drawing->browser->subject;
	const struct outline *outline = drawing->outline;
	struct buffer *text = &drawing->text;

	drawing->out = screen_row(0, STYLE_BAR, false);
	add_event(drawing);
	buffer_printf(text, " in %s%.1f s, %" PRIu64 " lost",
		      drawing->browser->feed ? "the last " : "",
		      (double)subject->duration_ns / NS_PER_S, subject->lost);
	if (outline->cost.samples && !subject->lacks_stack_ends) {
		/* Rounded down, so that 100% means all. */
		uint64_t tenths = outline->whole_stacks * 1000 / outline->cost.samples;

		buffer_printf(text, ", %.1f%% whole stacks", (double)tenths / 10);
	}
	flush(drawing, STYLE_BAR, 0);
	if (!outline->event)
		return;
	buffer_text(text, "total ");
	units_add_amount(text, outline->event->unit, outline->cost.weight);
	buffer_u8(text, ' ');
	screen_put_right(&drawing->out, STYLE_BAR, buffer_string(text));
	text->size = 0;
}

static void add_narrowing(struct drawing *drawing)
{
	struct outline *outline = &drawing->browser->outline;
	struct buffer *text = &drawing->text;

	if (drawing->browser->is_frozen)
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
	if (drawing->options->percent_limit > 0)
		buffer_printf(text, " [from %g%%]", drawing->options->percent_limit);
}

static void draw_state(struct drawing *drawing)
{
	static const char *const walks[] = { [CALLGRAPH_CALLEES] = "callees",
					     [CALLGRAPH_CALLERS] = "callers",
					     [CALLGRAPH_FROM_ROOT] = "callers, from the root" };

	drawing->out = screen_row(1, STYLE_PLAIN, false);
	add_narrowing(drawing);
	flush(drawing, STYLE_STRONG, 0);
	buffer_printf(&drawing->text, " By %s", drawing->options->children ? "children" : "self");
	if (!drawing->options->graph.hidden)
		buffer_printf(&drawing->text, ", with %s", walks[drawing->outline->walk]);
	flush(drawing, STYLE_PLAIN, 0);
	buffer_text(&drawing->text, "   ");
	text_escape(&drawing->text, drawing->browser->subject->title);
	flush(drawing, STYLE_FAINT, 0);
}

/* A longer cell is shown whole, and pushes the rest of its own line along. */
static void fit_columns(struct drawing *drawing)
{
	const struct sort_order *order = &drawing->options->order;

	for (size_t column = 0; column + 1 < order->count; column++) {
		enum sort_key key = order->keys[column];
		size_t most = screen_width() / (key == SORT_SYMBOL ? 2 : 4), rows = 0;
		size_t widest = strlen(sort_key_title(key));

		vector_for_each(entry, &drawing->outline->entries) {
			size_t width;

			if (entry->level)
				continue;
			text_table_add_cell(entry->row, key, &drawing->text);
			width = screen_measure(buffer_string(&drawing->text));
			widest = MAX(widest, MIN(width, most));
			drawing->text.size = 0;
			if (++rows == FITTED_ROWS)
				break;
		}
		drawing->widths[column] = widest;
	}
}

/* On a narrow terminal, the columns before the function's name make way for it. */
static void drop_columns(struct drawing *drawing, size_t figures_width)
{
	const struct sort_order *order = &drawing->options->order;
	size_t first = order->count - 1, needed = figures_width + LEAST_SYMBOL_WIDTH;

	if (order->keys[first] != SORT_SYMBOL)
		return;
	for (; first; first--) {
		needed += drawing->widths[first - 1] + GAP;
		if (needed > screen_width())
			break;
	}
	drawing->first_column = first;
}

static void draw_titles(struct drawing *drawing)
{
	const struct view_options *options = drawing->options;

	drawing->out = screen_row(2, STYLE_PLAIN, false);
	buffer_text(&drawing->text, options->children ? " Children    Self" : "     Self");
	if (options->show_samples)
		buffer_text(&drawing->text, "  Samples");
	buffer_text(&drawing->text, "  ");
	drop_columns(drawing, drawing->text.size);
	flush(drawing, STYLE_STRONG, 0);
	drawing->out.skip = drawing->browser->viewport.left;
	for (size_t column = drawing->first_column; column < options->order.count; column++) {
		buffer_text(&drawing->text, sort_key_title(options->order.keys[column]));
		flush(drawing, STYLE_STRONG, drawing->widths[column] + GAP);
	}
}

static void draw_figure(struct drawing *drawing, const struct outline_entry *entry,
			struct cost cost)
{
	enum graph_value value = entry->level ? drawing->options->graph.value : GRAPH_VALUE_PERCENT;
	double percent = cost_percent(cost, entry->whole);

	if (value == GRAPH_VALUE_PERCENT)
		buffer_printf(&drawing->text, "%*.2f%%", FIGURE_WIDTH - 1, percent);
	else
		buffer_printf(&drawing->text, " %*" PRIu64, FIGURE_WIDTH - 1,
			      value == GRAPH_VALUE_COUNT ? cost.samples : cost.weight);
	flush(drawing, cost.samples ? style_of_percent(percent) : STYLE_FAINT, 0);
}

static const char *sign_of(enum expansion fold)
{
	if (fold == FOLD_NONE)
		return " ";
	return fold == FOLD_CLOSED ? "+" : "-";
}

/* A caller has no cost of its own within another function's. */
static void draw_figures(struct drawing *drawing, const struct outline_entry *entry)
{
	const struct view_options *options = drawing->options;

	screen_put(&drawing->out, STYLE_PLAIN, sign_of(entry->level ? FOLD_NONE : entry->fold));
	if (options->children || entry->level)
		draw_figure(drawing, entry, entry->total);
	if (!entry->level || (options->children && drawing->outline->walk == CALLGRAPH_CALLEES))
		draw_figure(drawing, entry, entry->self);
	else if (options->children)
		screen_pad(&drawing->out, STYLE_PLAIN, FIGURE_WIDTH);
	if (options->show_samples)
		buffer_printf(&drawing->text, " %8" PRIu64,
			      (entry->level ? entry->total : entry->self).samples);
	buffer_text(&drawing->text, "  ");
	flush(drawing, STYLE_PLAIN, 0);
}

static enum style style_of_function(const struct function *function)
{
	return function->kind == FRAME_KERNEL ? STYLE_KERNEL : STYLE_PLAIN;
}

static void draw_cells(struct drawing *drawing, const struct outline_entry *entry)
{
	const struct sort_order *order = &drawing->options->order;

	for (size_t column = drawing->first_column; column < order->count; column++) {
		enum sort_key key = order->keys[column];

		screen_pad(&drawing->out, STYLE_PLAIN, column > drawing->first_column ? GAP : 0);
		text_table_add_cell(entry->row, key, &drawing->text);
		flush(drawing,
		      key == SORT_SYMBOL ? style_of_function(entry->function) : STYLE_PLAIN,
		      drawing->widths[column]);
	}
}

static void draw_branch(struct drawing *drawing, const struct outline_entry *entry)
{
	const struct module *module = entry->function->module, *own = entry->row->function->module;
	bool is_caller = drawing->outline->walk == CALLGRAPH_CALLERS;

	for (uint32_t level = 1; level < MIN(entry->level, MAX_RAILS); level++)
		buffer_text(&drawing->text, screen_glyph("\u2502 ", "| "));
	if (entry->level > MAX_RAILS)
		buffer_printf(&drawing->text, "[%" PRIu32 "] ", entry->level);
	if (entry->fold == FOLD_NONE)
		buffer_text(&drawing->text,
			    is_caller ? screen_glyph("\u2190", "<") : screen_glyph("\u2192", ">"));
	flush(drawing, STYLE_FAINT, 0);
	buffer_printf(&drawing->text, "%s ", entry->fold == FOLD_NONE ? "" : sign_of(entry->fold));
	flush(drawing, STYLE_STRONG, 0);
	text_table_add_function(entry->function, &drawing->text);
	flush(drawing, style_of_function(entry->function), 0);
	if (!module || (own && strcmp(module->path, own->path) == 0))
		return;
	buffer_text(&drawing->text, "  ");
	text_escape(&drawing->text, text_basename(module->path));
	flush(drawing, STYLE_FAINT, 0);
}

static const char *why_empty(const struct drawing *drawing)
{
	if (drawing->outline->cost.samples)
		return " No row matches. Esc widens the view.";
	return drawing->browser->feed ? " Waiting for samples..." : " There are no samples.";
}

static void draw_entries(struct drawing *drawing)
{
	struct viewport *viewport = &drawing->browser->viewport;
	size_t end = MIN(viewport->top + browser_list_height(), drawing->outline->entries.count);

	viewport->is_cut = false;
	for (size_t i = viewport->top; i < end; i++) {
		const struct outline_entry *entry = &drawing->outline->entries.items[i];

		drawing->out = screen_row(HEAD_HEIGHT + i - viewport->top, STYLE_PLAIN,
					  i == viewport->cursor);
		draw_figures(drawing, entry);
		drawing->out.skip = viewport->left;
		(entry->level ? draw_branch : draw_cells)(drawing, entry);
		viewport->is_cut |= drawing->out.is_cut;
	}
	if (!end) {
		drawing->out = screen_row(HEAD_HEIGHT + 1, STYLE_PLAIN, false);
		screen_put(&drawing->out, STYLE_PLAIN, why_empty(drawing));
	}
}

static void draw_bar(struct drawing *drawing)
{
	struct browser *browser = drawing->browser;
	struct buffer *text = &drawing->text;
	size_t count = drawing->outline->entries.count, warnings = screen_warning_count();
	bool is_search = browser->prompt == PROMPT_SEARCH;

	drawing->out = screen_row(screen_height() - 1, STYLE_BAR, false);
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
			      drawing->outline->walk == CALLGRAPH_CALLEES ? "callers" : "callees",
			      browser->feed ? "f freeze" : "t,d zoom");
	}
	flush(drawing, STYLE_BAR, 0);
	if (warnings)
		buffer_printf(text, "%zu warning%s at exit  ", warnings, warnings == 1 ? "" : "s");
	buffer_printf(text, "%zu/%zu ", browser->viewport.cursor + !!count, count);
	screen_put_right(&drawing->out, STYLE_BAR, buffer_string(text));
}

void browser_draw(struct browser *browser)
{
	struct drawing drawing = { browser, &browser->outline, &browser->outline.options };

	screen_begin();
	fit_columns(&drawing);
	draw_head(&drawing);
	draw_state(&drawing);
	draw_titles(&drawing);
	draw_entries(&drawing);
	draw_bar(&drawing);
	screen_show();
	buffer_deinit(&drawing.text);
}
