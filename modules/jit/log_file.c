#include "modules/jit/log_file.h"

#include "core/hash.h"
#include "modules/file.h"

#define FINGERPRINT_SIZE 256

bool log_file_open(struct log_file *log, int located)
{
	int fd = file_reopen(located);

	if (fd < 0)
		return false;
	log_file_close(log);
	*log = (struct log_file){ .is_open = true, .fd = fd };
	log_file_refresh(log);
	return true;
}

void log_file_close(struct log_file *log)
{
	if (log->is_open)
		close(log->fd);
	*log = (struct log_file){ 0 };
}

static uint64_t take_fingerprint(const struct log_file *log)
{
	size_t size = MIN(log->offset, FINGERPRINT_SIZE);
	uint8_t bytes[2 * FINGERPRINT_SIZE];

	if (file_read_at(log->fd, 0, bytes, size) < size ||
	    file_read_at(log->fd, log->offset - size, bytes + size, size) < size)
		return 0;
	return hash_bytes(bytes, 2 * size);
}

bool log_file_refresh(struct log_file *log)
{
	const struct stat before = log->status;

	if (!log->is_open || fstat(log->fd, &log->status) != 0 || !log->offset)
		return false;
	if (log->status.st_size == before.st_size &&
	    memcmp(&log->status.st_mtim, &before.st_mtim, sizeof(before.st_mtim)) == 0)
		return false;
	if (take_fingerprint(log) == log->fingerprint)
		return false;
	log->offset = 0;
	return true;
}

struct cursor log_file_read(struct log_file *log, uint8_t room[LOG_FILE_PIECE_SIZE])
{
	uint64_t end = MIN((uint64_t)log->status.st_size, LOG_FILE_MAX_BYTES);
	size_t size = file_read_at(log->fd, log->offset, room,
				   MIN(excess(end, log->offset), LOG_FILE_PIECE_SIZE));

	if (!size)
		return cursor_over(NULL, 0);
	log->offset += size;
	log->fingerprint = take_fingerprint(log);
	return cursor_over(room, size);
}
