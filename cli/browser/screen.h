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
enum press {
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

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_STRONG,
	INK_BAR,
	INK_WARM,
	INK_HOT,
	INK_KERNEL,
	INK_COUNT,
};

/* Writes one row of the screen from left to right. What does not fit is dropped. */
struct pen {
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

/* A picture is drawn between these two. */
void screen_begin(void);
void screen_show(void);

/* Starts @row, with a background that suits @ink. */
struct pen screen_row(size_t row, enum ink ink, bool is_selected);
void screen_put(struct pen *pen, enum ink ink, const char *text);
void screen_pad(struct pen *pen, enum ink ink, size_t count);

/* Puts @text at the right edge, if there is room for it. */
void screen_put_right(struct pen *pen, enum ink ink, const char *text);

/* The columns that screen_put() takes for @text. */
size_t screen_measure(const char *text);

/* @fancy where the locale has it, and otherwise @plain. */
const char *screen_glyph(const char *fancy, const char *plain);

/* The thresholds are perf's. */
static inline enum ink ink_of_percent(double percent)
{
	if (percent >= 5)
		return INK_HOT;
	return percent >= 0.5 ? INK_WARM : INK_PLAIN;
}
