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
	for (int i = MAX(first, 0); i <= last && i + size <= 2 * REACH; i++) {
		if (memcmp(around->bytes + i, bytes, size) == 0)
			return i;
	}
	return -1;
}
