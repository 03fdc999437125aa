#include "cli/browser/pager.h"

#include "cli/browser/screen.h"

#define SIDEWAYS_STEP 16
#define BARS 2

struct pager {
	const struct document *document;
	const char *title;
	bool is_menu;
	bool has_cursor;
	struct viewport viewport;
};

bool viewport_move(struct viewport *viewport, int key, size_t height)
{
	switch (key) {
	case PRESS_UP:
		viewport->cursor -= MIN(viewport->cursor, 1);
		return true;
	case PRESS_DOWN:
		viewport->cursor++;
		return true;
	case PRESS_PAGE_UP:
		viewport->cursor -= MIN(viewport->cursor, height);
		viewport->top -= MIN(viewport->top, height);
		return true;
	case PRESS_PAGE_DOWN:
	case ' ':
		viewport->cursor += height;
		viewport->top += height;
		return true;
	case PRESS_HOME:
		viewport->cursor = viewport->left = 0;
		return true;
	case PRESS_END:
		viewport->cursor = SIZE_MAX;
		return true;
	case PRESS_LEFT:
		viewport->left -= MIN(viewport->left, SIDEWAYS_STEP);
		return true;
	case PRESS_RIGHT:
		viewport->left += viewport->is_cut ? SIDEWAYS_STEP : 0;
		return true;
	default:
		return false;
	}
}

void viewport_settle(struct viewport *viewport, size_t count, size_t height)
{
	viewport->cursor = MIN(viewport->cursor, count - !!count);
	viewport->top = MIN(viewport->top, count - MIN(count, height));
	viewport->top = MIN(viewport->top, viewport->cursor);
	if (viewport->cursor >= viewport->top + height)
		viewport->top = viewport->cursor + 1 - height;
}

static size_t page_height(void)
{
	return MAX(screen_height(), BARS + 1) - BARS;
}

static const char *hints_of(const struct pager *pager)
{
	if (pager->is_menu)
		return " Enter choose  Esc back";
	return pager->has_cursor ? " Tab next sampled line  H hottest  q back" : " q back";
}

/* The titles of columns stay in sight when their own line has scrolled away. */
static void draw_title(const struct pager *pager)
{
	struct row_writer out = screen_row(0, STYLE_BAR, false);
	size_t line = pager->has_cursor ? pager->viewport.top : 0;

	while (line && !pager->document->lines.items[line - 1].is_heading)
		line--;
	if (line) {
		out.skip = pager->viewport.left;
		screen_put(&out, STYLE_BAR, document_line_text(pager->document, line - 1));
	} else {
		screen_put(&out, STYLE_BAR, " ");
		screen_put(&out, STYLE_BAR, pager->title);
	}
}

static void draw(struct pager *pager)
{
	const struct document *document = pager->document;
	struct viewport *viewport = &pager->viewport;
	size_t end = MIN(viewport->top + page_height(), document->lines.count);
	struct row_writer out;

	screen_begin();
	draw_title(pager);
	viewport->is_cut = false;
	for (size_t i = viewport->top; i < end; i++) {
		const struct document_line *line = &document->lines.items[i];

		out = screen_row(1 + i - viewport->top, STYLE_PLAIN,
				 pager->has_cursor && i == viewport->cursor);
		out.skip = viewport->left;
		screen_put(&out, line->is_heading ? STYLE_STRONG : style_of_percent(line->percent),
			   document_line_text(document, i));
		viewport->is_cut |= out.is_cut;
	}
	out = screen_row(screen_height() - 1, STYLE_BAR, false);
	screen_put(&out, STYLE_BAR, hints_of(pager));
	screen_put_right(&out, STYLE_BAR, end < document->lines.count ? "more below " : "");
	screen_show();
}

static void jump_to(struct pager *pager, size_t line)
{
	struct viewport *viewport = &pager->viewport;

	if (line < viewport->top || line >= viewport->top + page_height())
		viewport->top = line - MIN(line, page_height() / 2);
	viewport->cursor = line;
}

static void jump_to_hottest(struct pager *pager)
{
	double most = 0;

	vector_for_each(line, &pager->document->lines) {
		if (line->percent <= most)
			continue;
		most = line->percent;
		pager->has_cursor = true;
		pager->viewport.top = 0;
		jump_to(pager, line - pager->document->lines.items);
	}
}

static void jump_to_sampled(struct pager *pager, bool forward)
{
	size_t count = pager->document->lines.count;

	for (size_t step = 1; step < count; step++) {
		size_t line = (pager->viewport.cursor + (forward ? step : count - step)) % count;

		if (pager->document->lines.items[line].percent > 0) {
			jump_to(pager, line);
			return;
		}
	}
}

/* Without a cursor to see, an arrow has to scroll at once. */
static void move(struct pager *pager, int key)
{
	struct viewport *viewport = &pager->viewport;

	if (!pager->has_cursor)
		viewport->cursor = viewport->top + (key == PRESS_DOWN ? page_height() - 1 : 0);
	viewport_move(viewport, key, page_height());
}

static bool run(struct pager *pager)
{
	for (int key = PRESS_OTHER; key != 'q' && key != PRESS_ESCAPE && key != PRESS_CLOSE;
	     key = screen_key()) {
		if (key == PRESS_NOTHING)
			continue;
		if (key == PRESS_ENTER && pager->is_menu)
			return pager->document->lines.count;
		if (key == PRESS_TAB || key == PRESS_BACK_TAB)
			jump_to_sampled(pager, key == PRESS_TAB);
		else if (key == 'H')
			jump_to_hottest(pager);
		else
			move(pager, key);
		viewport_settle(&pager->viewport, pager->document->lines.count, page_height());
		draw(pager);
	}
	return false;
}

void pager_read(const struct document *document, const char *title)
{
	struct pager pager = { document, title };

	jump_to_hottest(&pager);
	run(&pager);
}

bool pager_choose(const struct document *document, const char *title, size_t *line)
{
	struct pager pager = { document, title, .is_menu = true, .has_cursor = true };
	bool is_chosen = run(&pager);

	*line = pager.viewport.cursor;
	return is_chosen;
}
