#include "cli/remote/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "core/text.h"

#define MAX_WORDS 12
#define MAX_ANSWER_BYTES MIB
#define EXIT_NOT_RUN 127

/* Nobody else may be able to replace what is about to be run. */
#define ENTER_FOLDER                                                                      \
	"umask 077; d=%s; mkdir -p \"$d\" || exit; "                                      \
	"if [ -L \"$d\" ]; then false; else [ -O \"$d\" ]; fi || "                        \
	"{ echo \"$d is a link, or belongs to another user: remove it\" >&2; exit 1; }; " \
	"chmod 700 \"$d\" && cd \"$d\" || exit; "

struct words {
	const char *items[MAX_WORDS];
	size_t count;
};

static void add(struct words *words, const char *word)
{
	words->items[words->count++] = word;
}

void link_deinit(struct link *link)
{
	buffer_deinit(&link->shell);
}

const char *link_name(const struct link *link)
{
	return link->options->address ?: "the device";
}

void link_add_folder_entry(const struct link *link, struct buffer *script)
{
	buffer_printf(script, ENTER_FOLDER, link->folder);
}

static struct words adb_words(const struct link *link, const char *command)
{
	struct words words = { { "adb" }, 1 };

	if (link->options->address) {
		add(&words, "-s");
		add(&words, link->options->address);
	}
	add(&words, command);
	return words;
}

/* -T: no terminal, which would rewrite bytes. adb then uses its shell protocol, from Android 7. */
static struct words shell_words(const struct link *link, const char *line)
{
	struct words words;

	if (link->options->transport == REMOTE_NONE)
		return (struct words){ { "sh", "-c", line } };
	if (link->options->transport == REMOTE_SSH)
		return (struct words){ { "ssh", "-T", "-o", "ServerAliveInterval=20", "--",
					 link->options->address, line } };
	words = adb_words(link, "shell");
	add(&words, "-T");
	add(&words, line);
	return words;
}

/* ssh stays in the terminal's process group, to ask for a password. It respects SIG_IGN. */
static _Noreturn void run(const struct words *words, int input, int output, int errors,
			  bool is_sheltered)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGHUP };

	for (size_t i = 0; is_sheltered && i < ARRAY_SIZE(stopping); i++)
		signal(stopping[i], SIG_IGN);
	if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    (errors < 0 || dup2(errors, STDERR_FILENO) >= 0))
		execvp(words->items[0], (char *const *)words->items);
	cli_say("cannot run %s: %s\nInstall it, and see that it is in PATH.", words->items[0],
		strerror(errno));
	_exit(EXIT_NOT_RUN);
}

static struct error *start(const struct words *words, int input, int errors, bool is_sheltered,
			   struct channel *channel)
{
	OWNED(close) int output = -1;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot start %s", words->items[0]);
	channel->from = ends[0];
	output = ends[1];
	pid = fork();
	if (pid < 0)
		return error_system(errno, "cannot start %s", words->items[0]);
	if (pid == 0)
		run(words, input, output, errors, is_sheltered);
	channel->pid = pid;
	return NULL;
}

int channel_finish(struct channel *channel)
{
	int status = 0;

	close_cleanup(&channel->to);
	close_cleanup(&channel->from);
	close_cleanup(&channel->errors);
	if (channel->pid)
		TEMP_FAILURE_RETRY(waitpid(channel->pid, &status, 0));
	channel->pid = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

void channel_deinit(struct channel *channel)
{
	if (channel->pid)
		kill(channel->pid, SIGKILL);
	channel_finish(channel);
}

static struct error *ask(const struct link *link, const struct words *words, int input_fd,
			 struct buffer *answer)
{
	CLEANUP(channel_deinit) struct channel channel = CHANNEL_INIT;
	OWNED(close) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char block[4 * KIB];
	ssize_t got;
	int status;

	answer->size = 0;
	TRY(start(words, input_fd < 0 ? nothing : input_fd, -1, false, &channel));
	while (answer->size < MAX_ANSWER_BYTES &&
	       (got = TEMP_FAILURE_RETRY(read(channel.from, block, sizeof(block)))) > 0)
		buffer_add(answer, block, got);
	status = channel_finish(&channel);
	TRY_ALLOC(!answer->failed);
	if (status)
		return error_new(EIO, "%s ended with status %d", words->items[0], status);
	return NULL;
}

static void add_script(struct buffer *line, const struct link *link, const char *script)
{
	if (link->shell.size)
		buffer_add(line, link->shell.bytes, link->shell.size);
	else
		buffer_text(line, "exec sh -c");
	buffer_u8(line, ' ');
	text_quote_for_shell(line, script);
}

struct error *link_ask(const struct link *link, const char *script, int input_fd,
		       struct buffer *answer)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	struct words words;

	add_script(&line, link, script);
	words = shell_words(link, buffer_string(&line));
	TRY_ALLOC(*script && !line.failed && !link->shell.failed);
	return ask(link, &words, input_fd, answer);
}

struct error *link_adb(const struct link *link, const char *command)
{
	CLEANUP(buffer_deinit) struct buffer answer = { 0 };
	const struct words words = adb_words(link, command);

	return ask(link, &words, -1, &answer);
}

bool link_answer_has(struct buffer *answer, const char *line)
{
	const char *text = buffer_string(answer);

	for (const char *at = text; (at = strstr(at, line)); at++) {
		if ((at == text || at[-1] == '\n') && at[strlen(line)] == '\n')
			return true;
	}
	return false;
}

struct error *link_open(const struct link *link, const char *script, bool takes_errors,
			struct channel *channel)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	OWNED(close) int input = -1, errors = -1;
	struct words words;
	int ends[2];

	if (link->prologue)
		buffer_text(&line, link->prologue);
	add_script(&line, link, script);
	words = shell_words(link, buffer_string(&line));
	TRY_ALLOC(*script && !line.failed);
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot start %s", words.items[0]);
	input = ends[0];
	channel->to = ends[1];
	if (takes_errors) {
		if (pipe2(ends, O_CLOEXEC))
			return error_system(errno, "cannot start %s", words.items[0]);
		channel->errors = ends[0];
		errors = ends[1];
	}
	return start(&words, input, errors, true, channel);
}
