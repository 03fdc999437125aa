/* Follows a file that another process is writing, and notices when that starts it afresh. */
#pragma once

#include <sys/stat.h>

#include "core/cursor.h"
#include "core/error.h"

/* Nothing past this is read. */
#define TAIL_MAX_BYTES (4096 * (uint64_t)MIB)

#define TAIL_PIECE_SIZE (64 * KIB)

/* All zeros is one without a file. */
struct tail {
	bool is_open;
	int fd;
	struct stat status; /* at the last look */
	uint64_t offset;
	uint64_t fingerprint; /* of the first and the last bytes that were read */
};

/* Takes up a located file from its start. Returns false, with errno, if it cannot be read. */
bool tail_open(struct tail *tail, int located);
void tail_close(struct tail *tail);

/* Looks at the file again. Returns true if it was rewritten, and will be read from its start. */
bool tail_look(struct tail *tail);

/* The next bytes of those that the last look found, in @room; none at their end. */
struct cursor tail_read(struct tail *tail, uint8_t room[TAIL_PIECE_SIZE]);
