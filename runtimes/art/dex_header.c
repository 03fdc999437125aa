#include "runtimes/art/dex_header.h"

#include "core/hash.h"

#define FILE_SIZE_OFFSET 32
#define TABLES_OFFSET 56
#define LITTLE_ENDIAN_TAG 0x12345678
#define STANDARD_HEADER_SIZE 112
#define CONTAINED_HEADER_SIZE 120

static struct dex_table read_table(struct cursor *from)
{
	uint32_t count = cursor_u32(from);

	return (struct dex_table){ count, cursor_u32(from) };
}

static void read_compact_fields(struct cursor *from, struct dex_table data,
				struct dex_header *header)
{
	header->data_base = data.offset;
	header->extent_size = MAX(header->file_size, (uint64_t)data.offset + data.count);
	cursor_skip(from, sizeof(uint32_t)); /* features */
	header->debug_blocks = cursor_u32(from);
	header->debug_block_table = cursor_u32(from);
	header->debug_base = cursor_u32(from);
}

bool dex_header_parse(struct cursor bytes, struct dex_header *header)
{
	struct cursor from = cursor_slice(&bytes, DEX_HEADER_SIZE);
	struct dex_table data;
	uint32_t size;

	*header = (struct dex_header){ .is_compact = cursor_accept(&from, "cdex001", 8) };
	if (!header->is_compact && !cursor_accept_text(&from, "dex\n0"))
		return false;
	header->hash = hash_bytes(from.bytes, from.size);
	cursor_seek(&from, FILE_SIZE_OFFSET);
	header->extent_size = header->file_size = cursor_u32(&from);
	size = cursor_u32(&from);
	if (cursor_u32(&from) != LITTLE_ENDIAN_TAG || size < STANDARD_HEADER_SIZE)
		return false;
	cursor_seek(&from, TABLES_OFFSET);
	header->strings = read_table(&from);
	header->types = read_table(&from);
	read_table(&from); /* prototypes */
	header->fields = read_table(&from);
	header->methods = read_table(&from);
	header->classes = read_table(&from);
	data = read_table(&from);
	if (header->is_compact) {
		read_compact_fields(&from, data, header);
	} else if (size >= CONTAINED_HEADER_SIZE) {
		header->extent_size = cursor_u32(&from);
		header->offset = cursor_u32(&from);
	}
	return header->file_size >= size &&
	       (uint64_t)header->offset + header->file_size <= header->extent_size;
}
