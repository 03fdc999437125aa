#include "core/stream.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#define READ_SIZE (256 * KIB)
#define WRITE_SIZE (256 * KIB)

/* How often a writer that waits for room looks whether it must end. */
#define ROOM_POLL_MS 100

/* Whether to try again. A descriptor that was inherited may be non-blocking. */
static bool waited_for(int fd, short events)
{
	return errno == EAGAIN &&
	       TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, events }, 1, -1)) > 0;
}

static struct error *fill(struct input *input, size_t size)
{
	struct buffer *held = &input->held;

	if (input->consumed) {
		held->size -= input->consumed;
		memmove(held->bytes, held->bytes + input->consumed, held->size);
		input->consumed = 0;
	}
	/* The buffer grows with what really arrives, whatever size a damaged file asks for. */
	while (held->size < size) {
		uint8_t *room = buffer_room(held, READ_SIZE);
		ssize_t count;

		TRY_ALLOC(room);
		count = TEMP_FAILURE_RETRY(read(input->fd, room, READ_SIZE));
		if (count < 0 && waited_for(input->fd, POLLIN))
			continue;
		if (count < 0)
			return error_system(errno, "cannot read %s", input->name);
		if (!count)
			break;
		held->size += count;
	}
	return NULL;
}

struct error *input_peek(struct input *input, size_t size, struct cursor *ahead)
{
	const struct buffer *held = &input->held;

	*ahead = cursor_over(NULL, 0);
	if (held->size - input->consumed < size)
		TRY(fill(input, size));
	if (held->size)
		*ahead = cursor_over(held->bytes + input->consumed, held->size - input->consumed);
	return NULL;
}

void input_consume(struct input *input, size_t size)
{
	input->consumed += size;
	input->position += size;
}

bool input_is_seekable(const struct input *input)
{
	struct stat status;

	return fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);
}

struct error *input_seek(struct input *input, uint64_t position)
{
	uint64_t read_so_far = input->position + (input->held.size - input->consumed);

	/* Relative, because a descriptor that was handed over need not have started at zero. */
	if (lseek(input->fd, (off_t)(position - read_so_far), SEEK_CUR) < 0)
		return error_system(errno, "cannot seek in %s", input->name);
	input->position = position;
	input->held.size = 0;
	input->consumed = 0;
	return NULL;
}

void input_deinit(struct input *input)
{
	buffer_deinit(&input->held);
}

static struct error *wait_for_room(const struct output *output)
{
	struct pollfd room = { .fd = output->fd, .events = POLLOUT };
	unsigned waited_ms = 0;

	while (TEMP_FAILURE_RETRY(poll(&room, 1, ROOM_POLL_MS)) == 0) {
		waited_ms += *output->must_end ? ROOM_POLL_MS : 0;
		if (waited_ms > output->patience_ms)
			return error_new(
				ETIMEDOUT,
				"cannot finish writing to %s: nothing has read it for %u s",
				output->name, output->patience_ms / 1000);
	}
	return NULL;
}

struct error *output_write(struct output *output, const void *bytes, size_t size)
{
	/* A pipe that has room takes this much without blocking. */
	size_t most = output->must_end ? PIPE_BUF : SIZE_MAX;

	for (size_t done = 0; done < size;) {
		ssize_t count;

		if (output->must_end)
			TRY(wait_for_room(output));
		count = TEMP_FAILURE_RETRY(
			write(output->fd, (const char *)bytes + done, MIN(size - done, most)));
		if (count < 0 && waited_for(output->fd, POLLOUT))
			continue;
		if (count < 0)
			return error_system(errno, "cannot write to %s", output->name);
		done += count;
		output->written += count;
	}
	return NULL;
}

struct error *output_flush(struct output *output)
{
	struct buffer *pending = &output->pending;
	size_t size = pending->size;

	TRY_ALLOC(!pending->failed);
	pending->size = 0;
	return output_write(output, pending->bytes, size);
}

struct error *output_spill(struct output *output)
{
	if (output->pending.size < WRITE_SIZE && !output->pending.failed)
		return NULL;
	return output_flush(output);
}

void output_deinit(struct output *output)
{
	buffer_deinit(&output->pending);
}
