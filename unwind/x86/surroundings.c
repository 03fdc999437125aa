#include "unwind/x86/surroundings.h"

#include <string.h>

struct surroundings surroundings_read(struct code_reader *reader, uint64_t address)
{
	struct surroundings around = { 0 };
	size_t before = MIN(address - reader->code->start, REACH);

	code_reader_read(reader, address - before, around.bytes + REACH - before, before + REACH);
	return around;
}

int surroundings_find(const struct surroundings *around, int first, int last, const char *bytes,
		      int size)
{
	const uint8_t *found = NULL;

	first = MAX(first, 0);
	last = MIN(last, 2 * REACH - size);
	for (; first <= last; first = (int)(found - around->bytes) + 1) {
		found = memchr(around->bytes + first, bytes[0], last - first + 1);
		if (!found)
			break;
		if (memcmp(found, bytes, size) == 0)
			return (int)(found - around->bytes);
	}
	return -1;
}
