/*
 * The terminal, while the browser has it. This is the only file that knows ncurses.
 *
 * Text given to it has been through text_escape(). A character that the locale cannot show is
 * escaped here in the same way.
 */
#pragma once

#include <stdatomic.h>

#include "core/error.h"

/* What screen_key() gives, other than a byte that was typed. */
enum keypress {
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,
	PRESS_NOTHING = 0x100, /* within a tenth of a second */
	PRESS_CLOSE,	       /* the terminal has gone, or a signal asks to end */
	PRESS_OTHER,	       /* such as a change of size */
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_HELP,
};

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_BAR,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_KERNEL,
	STYLE_COUNT,
};

/* Writes one row of the screen from left to right. What does not fit is dropped. */
struct row_writer {
	size_t column;
	size_t skip; /* so many columns of the text to come are scrolled out of sight */
	bool is_selected;
	bool is_cut; /* some text did not fit */
};

/* Fails if there is no terminal, or if it cannot place its cursor. It changes nothing. */
MUST_CHECK struct error *screen_check(void);

/*
 * Takes over the terminal, and holds back warnings until it is closed. No other thread may be
 * running at either moment. Once @must_close, which is optional, is true, every key is PRESS_CLOSE.
 */
MUST_CHECK struct error *screen_open(const atomic_bool *must_close);
void screen_close(void);

/* How many warnings are held back. */
size_t screen_warning_count(void);

int screen_key(void);
size_t screen_height(void);
size_t screen_width(void);

/* The screen is drawn between these two calls. */
void screen_begin(void);
void screen_show(void);

/* Starts @row, with a background that suits @style. */
struct row_writer screen_row(size_t row, enum style style, bool is_selected);
void screen_put(struct row_writer *out, enum style style, const char *text);
void screen_pad(struct row_writer *out, enum style style, size_t count);

/* Puts @text at the right edge, if there is room for it. */
void screen_put_right(struct row_writer *out, enum style style, const char *text);

/* The columns that screen_put() takes for @text. */
size_t screen_measure(const char *text);

/* @fancy where the locale has it, and otherwise @plain. */
const char *screen_glyph(const char *fancy, const char *plain);

/* The thresholds are perf's. */
static inline enum style style_of_percent(double percent)
{
	if (percent >= 5)
		return STYLE_HOT;
	return percent >= 0.5 ? STYLE_WARM : STYLE_PLAIN;
}
