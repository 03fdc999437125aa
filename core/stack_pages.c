#include "core/stack_pages.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct page {
	atomic_size_t holders;
	uint8_t bytes[SNAPSHOT_PAGE_SIZE]; /* zeros outside the range */
};

struct stack_pages {
	atomic_size_t holders;
	uint64_t first_number; /* a page's number is its address over its size */
	size_t count;
	struct page *items[]; /* NULL where one is missing, or all zeros */
};

/* What a stretch of memory has in one page. */
struct piece {
	uint64_t number;
	size_t offset;
	size_t size;
};

static struct piece first_piece(uint64_t address, size_t size)
{
	size_t offset = address % SNAPSHOT_PAGE_SIZE;

	return (struct piece){ address / SNAPSHOT_PAGE_SIZE, offset,
			       MIN(size, SNAPSHOT_PAGE_SIZE - offset) };
}

static struct page *find_page(const struct stack_pages *pages, uint64_t number)
{
	if (!pages || number - pages->first_number >= pages->count)
		return NULL;
	return pages->items[number - pages->first_number];
}

static bool is_same(const struct page *page, struct piece piece, const uint8_t *bytes)
{
	static const uint8_t zeros[SNAPSHOT_PAGE_SIZE];

	return memcmp((page ? page->bytes : zeros) + piece.offset, bytes, piece.size) == 0;
}

/* Fails if there is no memory. */
static bool keep_page(struct page **kept, struct piece piece, const uint8_t *bytes,
		      const struct stack_pages *earlier, size_t *new_bytes)
{
	struct page *page = find_page(earlier, piece.number);

	if (page && is_same(page, piece, bytes)) {
		page->holders++;
		*kept = page;
		return true;
	}
	if (is_same(NULL, piece, bytes))
		return true;
	page = piece.size < SNAPSHOT_PAGE_SIZE ? calloc(1, sizeof(*page)) : malloc(sizeof(*page));
	if (!page)
		return false;
	atomic_init(&page->holders, 1);
	memcpy(page->bytes + piece.offset, bytes, piece.size);
	*new_bytes += sizeof(*page);
	*kept = page;
	return true;
}

struct stack_pages *stack_pages_new(const struct snapshot_range *range,
				    const struct stack_pages *earlier, size_t *new_bytes)
{
	size_t count = snapshot_range_pages(range), done = 0;
	size_t size = sizeof(struct stack_pages) + count * sizeof(struct page *);
	struct stack_pages *pages = calloc(1, size);

	if (!pages)
		return NULL;
	atomic_init(&pages->holders, 1);
	pages->first_number = range->address / SNAPSHOT_PAGE_SIZE;
	pages->count = count;
	*new_bytes += size;
	for (size_t i = 0; i < count; i++) {
		const struct piece piece = first_piece(range->address + done, range->size - done);
		const uint8_t *bytes = range->bytes + done;

		done += piece.size;
		if (range->missing && range->missing[i])
			continue;
		if (!keep_page(&pages->items[i], piece, bytes, earlier, new_bytes)) {
			stack_pages_release(pages);
			return NULL;
		}
	}
	return pages;
}

void stack_pages_hold(struct stack_pages *pages)
{
	pages->holders++;
}

void stack_pages_release(struct stack_pages *pages)
{
	if (!pages || --pages->holders)
		return;
	for (size_t i = 0; i < pages->count; i++) {
		if (pages->items[i] && !--pages->items[i]->holders)
			free(pages->items[i]);
	}
	free(pages);
}

void stack_pages_read(const struct stack_pages *pages, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		const struct piece piece = first_piece(address + done, size - done);
		const struct page *page = find_page(pages, piece.number);

		if (page)
			memcpy((uint8_t *)to + done, page->bytes + piece.offset, piece.size);
		else
			memset((uint8_t *)to + done, 0, piece.size);
		done += piece.size;
	}
}
