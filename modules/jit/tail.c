#include "modules/jit/tail.h"

#include "core/hash.h"
#include "modules/file.h"

#define FINGERPRINT_SIZE 256

bool tail_open(struct tail *tail, int located)
{
	int fd = file_reopen(located);

	if (fd < 0)
		return false;
	tail_close(tail);
	*tail = (struct tail){ .is_open = true, .fd = fd };
	tail_look(tail);
	return true;
}

void tail_close(struct tail *tail)
{
	if (tail->is_open)
		close(tail->fd);
	*tail = (struct tail){ 0 };
}

static uint64_t take_fingerprint(const struct tail *tail)
{
	size_t size = MIN(tail->offset, FINGERPRINT_SIZE);
	uint8_t bytes[2 * FINGERPRINT_SIZE];

	if (pread(tail->fd, bytes, size, 0) != (ssize_t)size ||
	    pread(tail->fd, bytes + size, size, (off_t)(tail->offset - size)) != (ssize_t)size)
		return 0;
	return hash_bytes(bytes, 2 * size);
}

bool tail_look(struct tail *tail)
{
	const struct stat before = tail->status;

	if (!tail->is_open || fstat(tail->fd, &tail->status) != 0 || !tail->offset)
		return false;
	if (tail->status.st_size == before.st_size &&
	    memcmp(&tail->status.st_mtim, &before.st_mtim, sizeof(before.st_mtim)) == 0)
		return false;
	if (take_fingerprint(tail) == tail->fingerprint)
		return false;
	tail->offset = 0;
	return true;
}

struct cursor tail_read(struct tail *tail, uint8_t room[TAIL_PIECE_SIZE])
{
	uint64_t end = MIN((uint64_t)tail->status.st_size, TAIL_MAX_BYTES);
	ssize_t size = 0;

	if (tail->offset < end)
		size = pread(tail->fd, room, MIN(end - tail->offset, TAIL_PIECE_SIZE),
			     (off_t)tail->offset);
	if (size <= 0)
		return cursor_over(NULL, 0);
	tail->offset += size;
	tail->fingerprint = take_fingerprint(tail);
	return cursor_over(room, size);
}
