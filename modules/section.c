#include "modules/section.h"

#include <libdeflate.h>
#include <zstd.h>

#include "core/text.h"

/* The gABI's ELFCOMPRESS_ZSTD, which <elf.h> has only since glibc 2.37. */
#define COMPRESSED_WITH_ZSTD 2

/*
 * Debug sections shrink to a third or a tenth. A header that claims far more is refused before
 * memory is taken, unless the section is small anyway.
 */
#define MAX_RATIO 256
#define SURELY_SMALL_SIZE (64 * MIB)

#define BLOCK_SIZE (4 * KIB)

struct section_source {
	const struct image *image;
	char name[32];
	uint32_t method;
	uint64_t offset, end; /* in the file */
	bool is_damaged;
	bool *has_block; /* if it is not compressed */

	/* All that inflating takes is allocated at the start, so that only damage can fail it. */
	uint8_t *packed; /* NULL once it has been inflated */
	struct libdeflate_decompressor *zlib;
	ZSTD_DCtx *zstd;
};

static bool is_gnu_compressed(const char *name)
{
	return text_starts_with(name, ".zdebug_");
}

/* NULL if @section has no name, or no contents. */
static const char *name_of(const struct image *image, Elf_Scn *section)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names) || !gelf_getshdr(section, &header) ||
	    header.sh_type == SHT_NOBITS)
		return NULL;
	return elf_strptr(image->elf, names, header.sh_name);
}

Elf_Scn *section_next(const struct image *image, const char *name, Elf_Scn *previous)
{
	for (Elf_Scn *next = previous; (next = elf_nextscn(image->elf, next));) {
		const char *found = name_of(image, next);

		if (found && (strcmp(found, name) == 0 ||
			      (is_gnu_compressed(found) && strcmp(found + 2, name + 1) == 0)))
			return next;
	}
	return NULL;
}

static void free_inflater(struct section_source *source)
{
	free(TAKE(source->packed));
	libdeflate_free_decompressor(TAKE(source->zlib));
	ZSTD_freeDCtx(TAKE(source->zstd));
}

static void free_source(struct section_source *source)
{
	if (!source)
		return;
	free_inflater(source);
	free(source->has_block);
	free(source);
}

void section_deinit(struct section *section)
{
	free_source(section->source);
	if (!section->is_moved)
		free(section->bytes);
	*section = (struct section){ 0 };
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
		if (image_read_file(source->image, source->offset + from, section->bytes + from,
				    size) < size)
			return false;
	}
	return true;
}

/* libdeflate cannot stop midway, but it does the whole sooner than zlib does a third. */
static bool inflate_whole(struct section *section)
{
	struct section_source *source = section->source;
	size_t size = source->end - source->offset;

	if (image_read_file(source->image, source->offset, source->packed, size) < size)
		return false;
	if (source->zlib)
		return libdeflate_zlib_decompress(source->zlib, source->packed, size,
						  section->bytes, section->size,
						  NULL) == LIBDEFLATE_SUCCESS;
	return ZSTD_decompressDCtx(source->zstd, section->bytes, section->size, source->packed,
				   size) == section->size;
}

static void note_damage(const struct section_source *source)
{
	notes_add(image_notes(source->image), "%s of %s %s, and is not used", source->name,
		  source->image->path,
		  image_has_changed(source->image) ? "was overwritten" : "is damaged");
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
	if (source->has_block) {
		source->is_damaged = !read_blocks(section, offset, end);
	} else if (source->packed) {
		source->is_damaged = !inflate_whole(section);
		free_inflater(source);
	}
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
	struct cursor cursor =
		cursor_over(header, image_read_file(source->image, source->offset, header,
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
	return cursor.failed ? 0 : size;
}

static bool is_bomb(const struct section_source *source, uint64_t size)
{
	if (size <= SURELY_SMALL_SIZE || size / MAX_RATIO <= source->end - source->offset)
		return false;
	notes_add(image_notes(source->image),
		  "%s of %s would inflate to over %d times its size, and is not used", source->name,
		  source->image->path, MAX_RATIO);
	return true;
}

/* Pages that are never needed are never touched, and cost only address space. */
static bool allocate(struct section *section, uint64_t size)
{
	struct section_source *source = section->source;

	/* The byte to spare ends the last string of a damaged table. */
	section->bytes = calloc(size + 1, 1);
	if (!source->method) {
		source->has_block = calloc(size / BLOCK_SIZE + 1, sizeof(bool));
		return section->bytes && source->has_block;
	}
	source->packed = malloc(source->end - source->offset + 1);
	if (source->method == ELFCOMPRESS_ZLIB)
		source->zlib = libdeflate_alloc_decompressor();
	else
		source->zstd = ZSTD_createDCtx();
	return section->bytes && source->packed && (source->zlib || source->zstd);
}

struct error *section_open(const struct image *image, Elf_Scn *found, struct section *section)
{
	const char *name = name_of(image, found);
	struct section_source *source;
	GElf_Shdr header;
	uint64_t size;

	*section = (struct section){ 0 };
	if (!name || !gelf_getshdr(found, &header) || !header.sh_size)
		return NULL;
	source = section->source = calloc(1, sizeof(*source));
	TRY_ALLOC(source);
	source->image = image;
	source->offset = header.sh_offset;
	source->end = header.sh_offset + header.sh_size;
	snprintf(source->name, sizeof(source->name), "%s", name);
	size = source->offset < source->end && source->end <= image->file_size ? header.sh_size : 0;
	if (size && (is_gnu_compressed(name) || (header.sh_flags & SHF_COMPRESSED)))
		size = read_packing(source, is_gnu_compressed(name));
	if (!size)
		note_damage(source);
	if (!size || is_bomb(source, size)) {
		section_deinit(section);
		return NULL;
	}
	if (!allocate(section, size)) {
		section_deinit(section);
		return error_wrap(error_no_memory(), "cannot read %s of %s", name, image->path);
	}
	section->size = size;
	section->address = header.sh_addr;
	return NULL;
}

void section_move(struct section *section, uint8_t *to)
{
	if (section->size && !section->source)
		memcpy(to, section->bytes, section->size);
	free(section->bytes);
	section->bytes = to;
	section->is_moved = true;
}

void section_need_all(struct section *section)
{
	if (section_need(section, 0, section->size))
		free_source(TAKE(section->source));
	else
		section_deinit(section);
}

struct error *section_read(const struct image *image, const char *name, struct section *section)
{
	TRY(section_open(image, section_find(image, name), section));
	section_need_all(section);
	return NULL;
}

struct error *section_read_at(const struct image *image, uint64_t address, uint64_t size,
			      struct section *section)
{
	const struct image_segment *segment = image_segment_at(image, address);

	*section = (struct section){ .address = address };
	if (!segment)
		return NULL;
	size = MIN(MIN(size, segment->size - (address - segment->address)), image->file_size);
	section->bytes = malloc(size + 1);
	TRY_ALLOC(section->bytes);
	section->size = image_read(image, address, section->bytes, size);
	return NULL;
}
