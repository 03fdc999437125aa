/*
 * Reads a process's memory a page at a time. A walker reads many small structs that lie side by
 * side, and a system call for each would keep its thread stopped several times as long.
 */
#pragma once

#include "core/snapshot.h"

#define PAGE_CACHE_SLOTS 32

struct page_cache {
	uint32_t tid;
	uint64_t addresses[PAGE_CACHE_SLOTS]; /* 0 for an empty slot */
	uint8_t pages[PAGE_CACHE_SLOTS][SNAPSHOT_PAGE_SIZE];
};

/* Empties it, to read through the thread @tid. */
void page_cache_begin(struct page_cache *cache, uint32_t tid);

/* Fails unless all of it can be read. */
bool page_cache_read(struct page_cache *cache, uint64_t address, void *to, size_t size);
