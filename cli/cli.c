#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

#include "cli/memory.h"
#include "core/text.h"
#include "report/graph_style.h"

#define ERASE_TO_END_OF_LINE "\033[K"

enum {
	OPTION_USAGE = 0x7000
};

/*
 * A message may have a second line, and a name in it may hold a newline. Each later line is
 * indented, so that none passes for a message of its own.
 */
static void add_lines(struct buffer *to, char *text)
{
	text_escape(to, strsep(&text, "\n"));
	while (text && *text) {
		buffer_text(to, "\n  ");
		text_escape(to, strsep(&text, "\n"));
	}
	buffer_u8(to, '\n');
}

void cli_say(const char *format, ...)
{
	CLEANUP(buffer_deinit) struct buffer message = { 0 };
	OWNED(free) char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	buffer_text(&message, "dwprof: ");
	if (text)
		add_lines(&message, text);
	/* One write keeps the messages of several threads apart. */
	fputs(text && !message.failed ? buffer_string(&message) : "dwprof: out of memory\n",
	      stderr);
}

bool cli_has_status_line(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* The cursor goes back to the line's start. */
void cli_show_status(const char *text)
{
	fprintf(stderr, "\r%s" ERASE_TO_END_OF_LINE "%s", text, *text ? "\r" : "");
}

static void warn(struct notes *notes, const char *text)
{
	cli_say("warning: %s", text);
}

struct notes cli_notes = { .emit = warn };

static void drop(struct notes *notes, const char *text)
{
}

void cli_silence_notes(void)
{
	cli_notes.emit = drop;
}

int cli_exit_status(struct error *error)
{
	OWNED(error_free) struct error *shortage = memory_check();
	bool failed = error && error->code != EPIPE;

	if (failed)
		cli_say("%s", error->message);
	/* A lack of memory can be the true cause of any other error. */
	if (shortage && !(failed && error->code == ENOMEM))
		cli_say("%s", shortage->message);
	error_free(error);
	return failed || shortage ? EXIT_FAILURE : EXIT_SUCCESS;
}

static error_t parse_help(int key, char *value, struct argp_state *state)
{
	if (key == 'h')
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	else if (key == OPTION_USAGE)
		argp_state_help(state, stdout, ARGP_HELP_USAGE | ARGP_HELP_EXIT_OK);
	else if (key == ARGP_KEY_ARG)
		argp_error(state, "unexpected argument '%s'", value);
	return ARGP_ERR_UNKNOWN;
}

void cli_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	/* These replace argp's own, which lack perf's -h. */
	static const struct argp_option help_options[] = {
		{ "help", 'h', NULL, 0, "Show this help", -1 },
		{ "usage", OPTION_USAGE, NULL, OPTION_HIDDEN },
		{ 0 },
	};
	static const struct argp help = { .options = help_options, .parser = parse_help };
	/* A parent without a parser hands its input to its first child. */
	const struct argp_child children[] = { { .argp = argp }, { .argp = &help }, { 0 } };
	const struct argp parent = { .children = children };
	char *command = argv[0], name[32];
	error_t code;

	/* argp starts its messages with argv[0]. */
	snprintf(name, sizeof(name), "dwprof %s", command);
	argv[0] = name;
	argp_err_exit_status = EXIT_USAGE;
	code = argp_parse(&parent, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, input);
	argv[0] = command;
	if (code)
		exit(cli_exit_status(error_system(code, "cannot parse the options")));
}

error_t cli_set_field(int key, char *value, struct argp_state *state)
{
	size_t offset = key % CLI_BOOL_KEYS;

	if (key - offset == CLI_BOOL_KEYS)
		*(bool *)((char *)state->input + offset) = true;
	else if (key - offset == CLI_STRING_KEYS)
		*(const char **)((char *)state->input + offset) = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

void cli_check_usage(const struct argp_state *state, struct error *error)
{
	if (!error)
		return;
	if (error->code == ENOMEM)
		exit(cli_exit_status(error));
	cli_exit_status(error);
	argp_state_help(state, stderr, ARGP_HELP_STD_ERR);
}

uint64_t cli_number(const struct argp_state *state, const char *option, const char *text,
		    uint64_t least, uint64_t most)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)text[0]) || *end || errno || value < least || value > most)
		argp_error(state,
			   "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			   option, least, most, text);
	return value;
}

double cli_percent(const struct argp_state *state, const char *option, const char *text)
{
	double percent = 0;

	if (!graph_style_parse_percent(text, &percent))
		argp_error(state, "%s takes a number from 0 to 100, not '%s'", option, text);
	return percent;
}

const char *cli_package(const struct argp_state *state, const char *earlier, const char *text)
{
	if (!*text || *text == '-' || earlier)
		argp_error(state, "--app takes one package, such as com.example.game");
	return text;
}

const char *cli_command_line(struct buffer *line, int argc, char **argv)
{
	buffer_text(line, "dwprof");
	for (int i = 0; i < argc; i++) {
		buffer_u8(line, ' ');
		text_quote_for_shell(line, argv[i]);
	}
	return buffer_string(line);
}

void cli_size_text(struct buffer *text, uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double size = (double)bytes / KIB;
	size_t unit = 0;

	if (bytes < KIB) {
		buffer_printf(text, "%" PRIu64 " B", bytes);
		return;
	}
	for (; size >= KIB && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= KIB;
	buffer_printf(text, "%.1f %s", size, units[unit]);
}
