#include "modules/code_cache.h"

#include <string.h>

#define BLOCK_SIZE KIB
#define BLOCK_COUNT 512

struct block {
	uint64_t offset; /* in the file */
	size_t size;
	uint8_t bytes[BLOCK_SIZE];
};

/* A block's offset decides its place. Each place is NULL until it is needed. */
struct code_cache {
	struct block *blocks[BLOCK_COUNT];
};

static void code_cache_deinit(void *part)
{
	struct code_cache *cache = part;

	for (size_t i = 0; i < BLOCK_COUNT; i++)
		free(cache->blocks[i]);
}

/* The block that begins at @offset; or NULL, without memory. */
static const struct block *find_block(struct image *image, uint64_t offset)
{
	static const struct image_part_type type = { IMAGE_CODE_CACHE, sizeof(struct code_cache),
						     .deinit = code_cache_deinit };
	struct code_cache *cache = image_part(image, &type);
	struct block **place, *block;

	if (!cache)
		return NULL;
	place = &cache->blocks[offset / BLOCK_SIZE % BLOCK_COUNT];
	if (*place && (*place)->offset == offset && (*place)->size)
		return *place;
	block = *place = *place ?: malloc(sizeof(*block));
	if (block) {
		block->offset = offset;
		block->size = image_read_file(image, offset, block->bytes, BLOCK_SIZE);
	}
	return block;
}

size_t code_cache_read(struct image *image, uint64_t address, void *to, size_t size)
{
	const struct image_segment *segment = image_segment_at(image, address);
	uint64_t offset;
	size_t done = 0;

	if (!segment || size > BLOCK_SIZE)
		return image_read(image, address, to, size);
	offset = address - segment->address + segment->file_offset;
	size = MIN(size, segment->size - (address - segment->address));
	while (done < size) {
		size_t skipped = (offset + done) % BLOCK_SIZE, part;
		const struct block *block = find_block(image, offset + done - skipped);

		if (!block)
			return image_read(image, address, to, size);
		if (skipped >= block->size)
			break;
		part = MIN(size - done, block->size - skipped);
		memcpy((uint8_t *)to + done, block->bytes + skipped, part);
		done += part;
	}
	return done;
}
