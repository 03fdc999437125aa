#include "cli/browser/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <wchar.h>

#include "cli/cli.h"

#define KEY_WAIT_MS 100
#define ESCAPE_WAIT_MS 50
#define ESCAPED_BYTE_WIDTH 4
#define MAX_WARNINGS 100
#define CONTROL_L 0x0c

static struct {
	SCREEN *curses;
	FILE *keyboard;
	const atomic_bool *must_close;
	bool is_utf8;
	attr_t styles[STYLE_COUNT];
} screen;

/* What a signal handler needs to put the terminal back, since it cannot call ncurses. */
static struct {
	volatile sig_atomic_t is_needed;
	int fd;
	struct termios modes;
	struct buffer codes;
} saved_terminal;

static struct {
	pthread_mutex_t lock;
	struct notes usual;
	char *texts[MAX_WARNINGS];
	atomic_size_t count;
} warnings = { PTHREAD_MUTEX_INITIALIZER };

static void hold_warning(struct notes *notes, const char *text)
{
	pthread_mutex_lock(&warnings.lock);
	if (warnings.count < MAX_WARNINGS)
		warnings.texts[warnings.count] = strdup(text);
	warnings.count++;
	pthread_mutex_unlock(&warnings.lock);
}

static void release_warnings(void)
{
	cli_notes = warnings.usual;
	for (size_t i = 0; i < MIN(warnings.count, MAX_WARNINGS); i++) {
		OWNED(free) char *text = warnings.texts[i];

		notes_add(&cli_notes, "%s", text ?: "out of memory");
	}
	if (warnings.count > MAX_WARNINGS)
		notes_add(&cli_notes, "and %zu more", warnings.count - MAX_WARNINGS);
	warnings.count = 0;
}

size_t screen_warning_count(void)
{
	return warnings.count;
}

static void restore_terminal(void)
{
	if (saved_terminal.is_needed) {
		(void)!write(STDOUT_FILENO, saved_terminal.codes.bytes, saved_terminal.codes.size);
		tcsetattr(saved_terminal.fd, TCSANOW, &saved_terminal.modes);
	}
}

static void restore_and_die(int number)
{
	restore_terminal();
	raise(number);
}

/* A signal that already has a handler, or is ignored, does not end the process by itself. */
static void catch_fatal_signals(void)
{
	static const int numbers[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGILL,  SIGABRT, SIGBUS, SIGFPE,
				       SIGSEGV, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU };
	const struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
}

static int add_reset_code(int byte)
{
	buffer_u8(&saved_terminal.codes, byte);
	return byte;
}

static void save_reset_codes(void)
{
	const char *codes[] = { exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (codes[i])
			tputs(codes[i], 1, add_reset_code);
	}
	saved_terminal.is_needed = true;
}

/* Standard input may be the recording. */
static int open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				    : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

struct error *screen_check(void)
{
	OWNED(close) int keyboard = open_keyboard();
	bool can_place_cursor = false;
	int status;

	if (!isatty(STDOUT_FILENO) || keyboard < 0)
		return error_new(ENOTTY, "the browser needs a terminal; --stdio prints text");
	if (setupterm(NULL, STDOUT_FILENO, &status) == OK) {
		can_place_cursor = cursor_address;
		del_curterm(cur_term);
	}
	if (!can_place_cursor)
		return error_new(ENOTTY,
				 "the browser cannot draw with TERM=%s; --stdio prints text",
				 getenv("TERM") ?: "");
	return NULL;
}

/* The terminal's own background stays, so that light and dark ones both work. */
static void set_up_styles(void)
{
	static const short colours[STYLE_COUNT] = {
		[STYLE_WARM] = COLOR_GREEN, [STYLE_HOT] = COLOR_RED, [STYLE_KERNEL] = COLOR_CYAN
	};
	const char *no_colour = getenv("NO_COLOR");

	screen.styles[STYLE_FAINT] = A_DIM;
	screen.styles[STYLE_STRONG] = screen.styles[STYLE_HOT] = A_BOLD;
	screen.styles[STYLE_BAR] = A_REVERSE;
	if ((no_colour && *no_colour) || start_color() != OK || use_default_colors() != OK)
		return;
	for (int style = STYLE_WARM; style < STYLE_COUNT; style++) {
		if (init_pair((short)style, colours[style], -1) == OK)
			screen.styles[style] |= COLOR_PAIR(style);
	}
	if (init_pair(STYLE_BAR, COLOR_WHITE, COLOR_BLUE) == OK)
		screen.styles[STYLE_BAR] = COLOR_PAIR(STYLE_BAR) | A_BOLD;
}

struct error *screen_open(const atomic_bool *must_close)
{
	OWNED(close) int fd = open_keyboard();
	OWNED(fclose) FILE *keyboard = NULL;

	if (fd < 0 || tcgetattr(fd, &saved_terminal.modes) || !(keyboard = fdopen(fd, "r")))
		return error_system(errno, "cannot read keys from the terminal");
	saved_terminal.fd = take_fd(&fd);
	setlocale(LC_CTYPE, "");
	catch_fatal_signals();
	at_quick_exit(restore_terminal);
	screen.curses = newterm(NULL, stdout, keyboard);
	if (!screen.curses)
		return error_new(ENOTTY, "cannot set up the terminal; --stdio prints text");
	save_reset_codes();
	screen.keyboard = TAKE(keyboard);
	screen.must_close = must_close;
	screen.is_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	timeout(KEY_WAIT_MS);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_WAIT_MS);
	set_up_styles();
	warnings.usual = cli_notes;
	cli_notes.emit = hold_warning;
	return NULL;
}

void screen_close(void)
{
	endwin();
	saved_terminal.is_needed = false;
	delscreen(TAKE(screen.curses));
	fclose(TAKE(screen.keyboard));
	buffer_deinit(&saved_terminal.codes);
	release_warnings();
}

static bool has_hung_up(void)
{
	struct pollfd keyboard = { .fd = fileno(screen.keyboard) };

	return poll(&keyboard, 1, 0) > 0;
}

int screen_key(void)
{
	static const int presses[][2] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB }, { KEY_F(1), PRESS_HELP },
		{ KEY_ENTER, PRESS_ENTER },   { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\b', PRESS_BACKSPACE },    { ERR, PRESS_NOTHING },
	};
	int key = getch();

	if ((screen.must_close && *screen.must_close) || (key == ERR && has_hung_up()))
		return PRESS_CLOSE;
	if (key == CONTROL_L)
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_SIZE(presses); i++) {
		if (key == presses[i][0])
			return presses[i][1];
	}
	return key > UINT8_MAX ? PRESS_OTHER : key;
}

size_t screen_height(void)
{
	return LINES;
}

size_t screen_width(void)
{
	return COLS;
}

void screen_begin(void)
{
	erase();
}

void screen_show(void)
{
	refresh();
}

static attr_t attributes_of(const struct row_writer *out, enum style style)
{
	return out->is_selected ? A_REVERSE : screen.styles[style];
}

struct row_writer screen_row(size_t row, enum style style, bool is_selected)
{
	struct row_writer out = { .is_selected = is_selected };

	if (move((int)row, 0) == ERR)
		out.column = screen_width();
	else
		hline(' ' | attributes_of(&out, style), COLS);
	return out;
}

/* Returns the size of the character at @text, or 0 if its first byte has to be escaped. */
static size_t decode(const char *text, wchar_t *character, size_t *width)
{
	mbstate_t state = { 0 };
	size_t size;

	*character = (uint8_t)*text;
	*width = 1;
	if (*character < 0x80)
		return *character >= ' ' && *character != 0x7f;
	size = screen.is_utf8 ? mbrtowc(character, text, strnlen(text, 4), &state) : SIZE_MAX;
	if (size > 4 || wcwidth(*character) < 0)
		return 0;
	*width = wcwidth(*character);
	return size;
}

static void put_character(struct row_writer *out, wchar_t character, size_t width)
{
	if (out->skip) {
		size_t hidden = MIN(out->skip, width);

		out->skip -= hidden;
		width -= hidden;
		character = ' '; /* for the right half of a wide one */
		if (!width)
			return;
	}
	/* In the last column the cursor wraps, so not even a combining mark may follow. */
	out->is_cut |= out->column + MAX(width, 1) > screen_width();
	if (out->is_cut)
		return;
	addnwstr(&character, 1);
	out->column += width;
}

void screen_put(struct row_writer *out, enum style style, const char *text)
{
	attrset(attributes_of(out, style));
	while (*text && !out->is_cut) {
		char escaped[ESCAPED_BYTE_WIDTH + 1];
		wchar_t character;
		size_t width, size = decode(text, &character, &width);

		if (size) {
			put_character(out, character, width);
			text += size;
			continue;
		}
		snprintf(escaped, sizeof(escaped), "\\x%02x", (uint8_t)*text++);
		for (size_t i = 0; i < ESCAPED_BYTE_WIDTH; i++)
			put_character(out, escaped[i], 1);
	}
}

void screen_pad(struct row_writer *out, enum style style, size_t count)
{
	while (count-- && !out->is_cut)
		screen_put(out, style, " ");
}

void screen_put_right(struct row_writer *out, enum style style, const char *text)
{
	size_t end = out->column + screen_measure(text);

	if (end >= screen_width())
		return;
	screen_pad(out, style, screen_width() - end);
	screen_put(out, style, text);
}

size_t screen_measure(const char *text)
{
	size_t total = 0;

	while (*text) {
		wchar_t character;
		size_t width, size = decode(text, &character, &width);

		total += size ? width : ESCAPED_BYTE_WIDTH;
		text += size ?: 1;
	}
	return total;
}

const char *screen_glyph(const char *fancy, const char *plain)
{
	return screen.is_utf8 ? fancy : plain;
}
