#include "sampler/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "core/number.h"
#include "core/text.h"

#define FIFO_PREFIX "fifo:"
#define FD_PREFIX "fd:"

/* perf writes the NUL too, and programs read five bytes. */
#define ACK "ack\n"

static bool take_fd_number(const char **text, uint64_t *number)
{
	return number_take_decimal(text, number) && *number <= INT32_MAX;
}

/* @numbers[1] stays as it is if there is no second one. */
static bool parse_fds(const char *text, uint64_t numbers[2])
{
	if (!take_fd_number(&text, &numbers[0]))
		return false;
	return !*text || (*text++ == ',' && take_fd_number(&text, &numbers[1]) && !*text);
}

struct error *control_check(const char *text)
{
	uint64_t numbers[2];

	if (text_starts_with(text, FIFO_PREFIX) && strcspn(text, ",") > strlen(FIFO_PREFIX))
		return NULL;
	if (text_starts_with(text, FD_PREFIX) && parse_fds(text + strlen(FD_PREFIX), numbers))
		return NULL;
	return error_new(EINVAL, "--control takes fifo:CONTROL[,ACK] or fd:CONTROL[,ACK], not '%s'",
			 text);
}

/* For reading and writing, so that the other end need not be open, and may close and reopen. */
static struct error *open_fifo(const char *path, int *fd)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
		return error_new(EINVAL, "--control needs a FIFO, and %s is none: use mkfifo",
				 path);
	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	return *fd < 0 ? error_system(errno, "cannot open %s for --control", path) : NULL;
}

static struct error *open_fifos(struct control *control, const char *text)
{
	OWNED(free) char *paths = strdup(text);
	char *rest = paths;

	TRY_ALLOC(paths);
	TRY(open_fifo(strsep(&rest, ","), &control->fd));
	return rest && *rest ? open_fifo(rest, &control->ack_fd) : NULL;
}

/* dwprof's own descriptors close on exec, and an inherited one cannot. */
static struct error *copy_inherited(uint64_t number, int *fd)
{
	if (fcntl((int)number, F_GETFD) != 0)
		return error_new(EBADF,
				 "--control names descriptor %d, which is not open\n"
				 "sudo closes descriptors: use fifo:CONTROL,ACK with it.",
				 (int)number);
	*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? error_system(errno, "cannot use --control") : NULL;
}

struct error *control_open(struct control *control, const char *text)
{
	uint64_t numbers[2] = { 0, UINT64_MAX };

	if (!text)
		return NULL;
	TRY(control_check(text));
	if (text_starts_with(text, FIFO_PREFIX))
		return open_fifos(control, text + strlen(FIFO_PREFIX));
	parse_fds(text + strlen(FD_PREFIX), numbers);
	TRY(copy_inherited(numbers[0], &control->fd));
	return numbers[1] == UINT64_MAX ? NULL : copy_inherited(numbers[1], &control->ack_fd);
}

void control_deinit(struct control *control)
{
	close_cleanup(&control->fd);
	close_cleanup(&control->ack_fd);
}

/* An inherited descriptor may block, and its mode is shared with whoever else has it. */
static bool is_ready(int fd, short event)
{
	struct pollfd request = { .fd = fd, .events = event };

	return fd >= 0 && poll(&request, 1, 0) > 0 && (request.revents & event);
}

/* As in perf, a command also ends at a NUL, and where the writer has paused. */
static bool read_line(struct control *control)
{
	char byte;

	control->size = 0;
	while (is_ready(control->fd, POLLIN) && read(control->fd, &byte, 1) == 1) {
		if (byte == '\n' || byte == '\0') {
			if (control->size)
				break;
		} else if (byte != '\r') {
			control->line[control->size++] = byte;
		}
		if (control->size == sizeof(control->line) - 1)
			break;
	}
	control->line[control->size] = '\0';
	return control->size;
}

struct control_command control_next(struct control *control)
{
	static const char *const verbs[] = {
		[CONTROL_ENABLE] = "enable", [CONTROL_DISABLE] = "disable", [CONTROL_STOP] = "stop",
		[CONTROL_LIST] = "evlist",   [CONTROL_PING] = "ping",
	};
	struct control_command command = { CONTROL_NONE, control->line };
	const char *rest;
	size_t length;

	if (!read_line(control))
		return command;
	length = strcspn(control->line, " ");
	rest = control->line + length + strspn(control->line + length, " ");
	command.argument = *rest ? rest : NULL;
	for (command.verb = CONTROL_ENABLE; command.verb < CONTROL_UNKNOWN; command.verb++) {
		if (strlen(verbs[command.verb]) == length &&
		    text_starts_with(control->line, verbs[command.verb]))
			break;
	}
	return command;
}

void control_acknowledge(const struct control *control)
{
	if (is_ready(control->ack_fd, POLLOUT))
		TEMP_FAILURE_RETRY(write(control->ack_fd, ACK, sizeof(ACK)));
}
