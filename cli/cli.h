/*
 * The dwprof command: its subcommands, and the exit statuses, messages and option parsing that they
 * share.
 *
 * A subcommand parses its flags, connects a source of events to stages and a sink from the other
 * folders, and prints the result. Only this folder talks to the user, exits, handles signals or
 * keeps global state. The others return a struct error, or add a warning to cli_notes.
 *
 * main.c picks the subcommand, and each has a file of its name. Start with info.c, the smallest,
 * and then read report.c and record.c. Flags that several of them take are argp children:
 *  - sampling.h: what to sample and how, for record, top and serve;
 *  - reading.h: which recording to read, and the filters on its samples;
 *  - viewing.h: on top of those, the format and the output of report, diff and annotate.
 *
 * browser/ is the terminal interface, serve/ the HTTP server, and remote/ works over adb or ssh.
 */
#pragma once

#include <argp.h>

#include "core/buffer.h"
#include "core/error.h"

#define EXIT_USAGE 2
#define CLI_OUTPUT ((struct output){ .fd = STDOUT_FILENO, .name = "standard output" })

/* Each takes the words from the command's name on, and returns the exit status. */
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);
int top_main(int argc, char **argv);
int annotate_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int script_main(int argc, char **argv);
int convert_main(int argc, char **argv);
int info_main(int argc, char **argv);
int check_main(int argc, char **argv);
int stack_main(int argc, char **argv);
int list_main(int argc, char **argv);

/* Prints a message on standard error. Names in it stay text. */
PRINTF_LIKE(1, 2) void cli_say(const char *format, ...);

/* Whether standard error is a terminal that can redraw a line. */
bool cli_has_status_line(void);

/* Draws that line, or erases it if @text is empty. Any other output replaces it. */
void cli_show_status(const char *text);

/* Prints notes on standard error, as warnings. */
extern struct notes cli_notes;

/* From now on they are dropped. Call it before any thread starts. */
void cli_silence_notes(void);

/* Prints and frees @error, if any, and returns the exit status. A closed pipe is no failure. */
int cli_exit_status(struct error *error);

/* Parses a command's words in order. On wrong usage it says why and exits with EXIT_USAGE. */
void cli_parse(const struct argp *argp, int argc, char **argv, void *input);

/*
 * The key of a long option that only sets a @field of its parser's input, which is a @type: a bool
 * to true, or a string to the option's value. The parser passes such keys to cli_set_field().
 */
#define CLI_FIELD(type, field) (CLI_KEYS_FOR(((type *)0)->field) + offsetof(type, field))
#define CLI_KEYS_FOR(field) _Generic(field, bool : CLI_BOOL_KEYS, const char * : CLI_STRING_KEYS)
#define CLI_BOOL_KEYS 0x10000
#define CLI_STRING_KEYS 0x20000

/* Returns ARGP_ERR_UNKNOWN for any other key. */
error_t cli_set_field(int key, char *value, struct argp_state *state);

/* For a parser: @error, if any, is wrong usage. */
void cli_check_usage(const struct argp_state *state, struct error *error);

/* The value of @option as a whole number from @least to @most; anything else is wrong usage. */
uint64_t cli_number(const struct argp_state *state, const char *option, const char *text,
		    uint64_t least, uint64_t most);

/* The same for a number from 0 to 100. */
double cli_percent(const struct argp_state *state, const char *option, const char *text);

/* The value of --app, which is wrong usage if there is an @earlier one. */
const char *cli_package(const struct argp_state *state, const char *earlier, const char *text);

/* Puts the command into @line as a user would type it, and returns that. */
const char *cli_command_line(struct buffer *line, int argc, char **argv);

/* Adds a size for a person to read, such as "12.3 KiB". */
void cli_size_text(struct buffer *text, uint64_t bytes);
