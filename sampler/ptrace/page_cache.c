#include "sampler/ptrace/page_cache.h"

#include <string.h>

#include "modules/process_memory.h"

void page_cache_begin(struct page_cache *cache, uint32_t tid)
{
	cache->tid = tid;
	memset(cache->addresses, 0, sizeof(cache->addresses));
}

bool page_cache_read(struct page_cache *cache, uint64_t address, void *to, size_t size)
{
	uint64_t offset = address % SNAPSHOT_PAGE_SIZE, page = address - offset;
	size_t slot = page / SNAPSHOT_PAGE_SIZE % PAGE_CACHE_SLOTS;

	if (!page || size > SNAPSHOT_PAGE_SIZE - offset)
		return process_memory_read(cache->tid, address, to, size) == size;
	if (cache->addresses[slot] != page) {
		cache->addresses[slot] = 0;
		if (process_memory_read(cache->tid, page, cache->pages[slot], SNAPSHOT_PAGE_SIZE) <
		    SNAPSHOT_PAGE_SIZE)
			return false;
		cache->addresses[slot] = page;
	}
	memcpy(to, cache->pages[slot] + offset, size);
	return true;
}
