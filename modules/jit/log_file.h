/* Reads a perf map or jitdump file as it grows, and notices when its writer starts it afresh. */
#pragma once

#include <sys/stat.h>

#include "core/cursor.h"
#include "core/error.h"

/* Nothing past this is read. */
#define LOG_FILE_MAX_BYTES (4096 * (uint64_t)MIB)

#define LOG_FILE_PIECE_SIZE (64 * KIB)

/* All zeros is one without a file. */
struct log_file {
	bool is_open;
	int fd;
	struct stat status; /* at the last look */
	uint64_t offset;
	uint64_t fingerprint; /* of the first and the last bytes that were read */
};

/* Opens a file_locate() result, to read from its start. Returns false, with errno, on failure. */
bool log_file_open(struct log_file *log, int located);
void log_file_close(struct log_file *log);

/* Looks at the file again. Returns true if it was rewritten, and will be read from its start. */
bool log_file_refresh(struct log_file *log);

/* The next bytes of those that the last look found, in @room; none at their end. */
struct cursor log_file_read(struct log_file *log, uint8_t room[LOG_FILE_PIECE_SIZE]);
