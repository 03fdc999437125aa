#include "modules/section.h"

#include <libdeflate.h>
#include <zstd.h>

#include "core/text.h"

/* The gABI's ELFCOMPRESS_ZSTD, which <elf.h> has only since glibc 2.37. */
#define COMPRESSED_WITH_ZSTD 2

/* No debug section shrinks this much; a header that says so is refused before memory is taken. */
#define MAX_RATIO 1024

#define BLOCK_SIZE (4 * KIB)

struct section_source {
	const struct image *image;
	char name[32];
	uint32_t method;
	uint64_t offset, end; /* in the file */
	bool is_damaged;
	bool is_inflated;
	bool *has_block; /* if it is not compressed */
};

DEFINE_OWNED(struct libdeflate_decompressor, libdeflate_free_decompressor)

static Elf_Scn *find_gnu_compressed(const struct image *image, const char *name)
{
	char old_name[64];

	if (!text_starts_with(name, ".debug_"))
		return NULL;
	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	return image_section(image, old_name);
}

bool section_exists(const struct image *image, const char *name)
{
	return image_section(image, name) || find_gnu_compressed(image, name);
}

static void free_source(struct section_source *source)
{
	if (!source)
		return;
	free(source->has_block);
	free(source);
}

void section_deinit(struct section *section)
{
	free_source(section->source);
	free(section->bytes);
	*section = (struct section){ 0 };
}

/* Returns how many bytes there were. */
static size_t read_fully(const struct image *image, uint64_t offset, uint8_t *to, size_t size)
{
	size_t done = 0, got;

	while (done < size && (got = image_read_file(image, offset + done, to + done, size - done)))
		done += got;
	return done;
}

static bool read_blocks(struct section *section, size_t start, size_t end)
{
	struct section_source *source = section->source;

	for (size_t block = start / BLOCK_SIZE; block * BLOCK_SIZE < end; block++) {
		size_t from = block * BLOCK_SIZE, size;

		if (source->has_block[block])
			continue;
		source->has_block[block] = true;
		while ((block + 1) * BLOCK_SIZE < end && !source->has_block[block + 1])
			source->has_block[++block] = true;
		size = MIN((block + 1) * BLOCK_SIZE, section->size) - from;
		if (read_fully(source->image, source->offset + from, section->bytes + from, size) <
		    size)
			return false;
	}
	return true;
}

static bool inflate_zlib(struct section *section, const uint8_t *packed, size_t size)
{
	OWNED(libdeflate_free_decompressor)
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	return decompressor &&
	       libdeflate_zlib_decompress(decompressor, packed, size, section->bytes, section->size,
					  NULL) == LIBDEFLATE_SUCCESS;
}

/* libdeflate cannot stop midway, but it does the whole sooner than zlib does a third. */
static bool inflate_once(struct section *section)
{
	struct section_source *source = section->source;
	size_t size = source->end - source->offset;
	OWNED(free) uint8_t *packed = NULL;

	if (source->is_inflated)
		return true;
	source->is_inflated = true;
	packed = malloc(size);
	if (!packed || read_fully(source->image, source->offset, packed, size) < size)
		return false;
	if (source->method == ELFCOMPRESS_ZLIB)
		return inflate_zlib(section, packed, size);
	return ZSTD_decompress(section->bytes, section->size, packed, size) == section->size;
}

static void note_damage(const struct section_source *source)
{
	notes_add(image_notes(source->image), "%s of %s is damaged, and is not used", source->name,
		  source->image->path);
}

bool section_need(struct section *section, uint64_t offset, uint64_t size)
{
	struct section_source *source = section->source;
	size_t end;

	if (!source || offset >= section->size)
		return true;
	if (source->is_damaged)
		return false;
	end = offset + MIN(size, section->size - offset);
	source->is_damaged =
		source->has_block ? !read_blocks(section, offset, end) : !inflate_once(section);
	if (source->is_damaged)
		note_damage(source);
	return !source->is_damaged;
}

/*
 * Reads an Elf32_Chdr or Elf64_Chdr; in a .zdebug section, "ZLIB" and a big-endian size. Returns
 * the inflated size, or 0 if the header is wrong.
 */
static uint64_t read_packing(struct section_source *source, bool is_gnu)
{
	size_t word = gelf_getclass(source->image->elf) == ELFCLASS64 ? 8 : 4;
	uint64_t packed_size = source->end - source->offset, size;
	uint8_t header[sizeof(Elf64_Chdr)];
	struct cursor cursor = cursor_over(header, read_fully(source->image, source->offset, header,
							      MIN(sizeof(header), packed_size)));

	if (is_gnu) {
		source->method = ELFCOMPRESS_ZLIB;
		cursor_skip(&cursor, strlen("ZLIB"));
		size = __builtin_bswap64(cursor_u64(&cursor));
	} else {
		source->method = cursor_uint(&cursor, word);
		size = cursor_uint(&cursor, word);
		cursor_skip(&cursor, word);
	}
	source->offset += cursor.position;
	if (source->method != ELFCOMPRESS_ZLIB && source->method != COMPRESSED_WITH_ZSTD)
		return 0;
	return cursor.failed || size / MAX_RATIO > packed_size ? 0 : size;
}

struct error *section_open(const struct image *image, const char *name, struct section *section)
{
	Elf_Scn *plain = image_section(image, name);
	struct section_source *source;
	GElf_Shdr header;
	uint64_t size;

	*section = (struct section){ 0 };
	if (!gelf_getshdr(plain ? plain : find_gnu_compressed(image, name), &header) ||
	    !header.sh_size)
		return NULL;
	source = section->source = calloc(1, sizeof(*source));
	TRY_ALLOC(source);
	source->image = image;
	source->offset = header.sh_offset;
	source->end = header.sh_offset + header.sh_size;
	snprintf(source->name, sizeof(source->name), "%s", name);
	size = source->offset < source->end && source->end <= image->file_size ? header.sh_size : 0;
	if (size && (!plain || (header.sh_flags & SHF_COMPRESSED)))
		size = read_packing(source, !plain);
	if (!size) {
		note_damage(source);
		section_deinit(section);
		return NULL;
	}
	/* The byte to spare ends the last string of a damaged table. */
	section->bytes = calloc(size + 1, 1);
	if (!source->method)
		source->has_block = calloc(size / BLOCK_SIZE + 1, sizeof(bool));
	TRY_ALLOC(section->bytes && (source->method || source->has_block));
	section->size = size;
	section->address = header.sh_addr;
	return NULL;
}

struct error *section_read(const struct image *image, const char *name, struct section *section)
{
	TRY(section_open(image, name, section));
	if (section_need(section, 0, section->size))
		free_source(TAKE(section->source));
	else
		section_deinit(section);
	return NULL;
}

struct error *section_read_at(const struct image *image, uint64_t address, uint64_t size,
			      struct section *section)
{
	const struct image_segment *segment = image_segment_at(image, address);
	uint64_t skipped;

	*section = (struct section){ .address = address };
	if (!segment)
		return NULL;
	skipped = address - segment->address;
	size = MIN(MIN(size, segment->size - skipped), image->file_size);
	section->bytes = malloc(size + 1);
	TRY_ALLOC(section->bytes);
	section->size = read_fully(image, segment->file_offset + skipped, section->bytes, size);
	return NULL;
}
