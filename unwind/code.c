#include "unwind/code.h"

#include "modules/code_cache.h"

size_t code_read(const struct code *code, uint64_t address, void *to, size_t size)
{
	if (address < code->start || address >= code->end)
		return 0;
	size = MIN(size, code->end - address);
	if (code->image)
		return code_cache_read(code->image, address, to, size);
	return code->source ? code->source->read(code->source, address, to, size) : 0;
}
