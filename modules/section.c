#include "modules/section.h"

#include <zlib.h>
#include <zstd.h>

#include "core/text.h"

/* The gABI's ELFCOMPRESS_ZSTD, which <elf.h> has only since glibc 2.37. */
#define COMPRESSED_WITH_ZSTD 2

/* No debug section shrinks this much; a header that says so is refused before memory is taken. */
#define MAX_RATIO 1024

struct packing {
	uint32_t method;
	uint64_t size;
};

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

void section_deinit(struct section *section)
{
	free(section->bytes);
	*section = (struct section){ 0 };
}

static struct error *read_bytes(const struct image *image, uint64_t offset, uint64_t size,
				struct section *section)
{
	size = offset < image->file_size ? MIN(size, image->file_size - offset) : 0;
	section->bytes = malloc(size + 1);
	TRY_ALLOC(section->bytes);
	while (section->size < size) {
		size_t got = image_read_file(image, offset + section->size,
					     section->bytes + section->size, size - section->size);

		if (!got)
			break;
		section->size += got;
	}
	return NULL;
}

/* An Elf32_Chdr or Elf64_Chdr; in a .zdebug section, "ZLIB" and a big-endian size. */
static struct packing read_packing(const struct image *image, bool is_gnu, struct cursor *cursor)
{
	size_t word = gelf_getclass(image->elf) == ELFCLASS64 ? 8 : 4;
	struct packing packing = { .method = ELFCOMPRESS_ZLIB };

	if (is_gnu) {
		cursor_skip(cursor, strlen("ZLIB"));
		packing.size = __builtin_bswap64(cursor_u64(cursor));
		return packing;
	}
	packing.method = cursor_uint(cursor, word);
	packing.size = cursor_uint(cursor, word);
	cursor_skip(cursor, word);
	return packing;
}

static bool unpack(struct packing packing, struct cursor *cursor, uint8_t *to)
{
	size_t packed_size = cursor_left(cursor);
	const void *packed = cursor_bytes(cursor, packed_size);
	uLongf size = packing.size;

	if (packing.method == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(to, size, packed, packed_size) == packing.size;
	return packing.method == ELFCOMPRESS_ZLIB &&
	       uncompress(to, &size, packed, packed_size) == Z_OK && size == packing.size;
}

static struct error *inflate_section(const struct image *image, bool is_gnu,
				     struct section *section)
{
	CLEANUP(section_deinit) struct section packed = *section;
	struct cursor cursor = section_cursor(&packed);
	struct packing packing = read_packing(image, is_gnu, &cursor);

	*section = (struct section){ 0 };
	if (cursor.failed || packing.size / MAX_RATIO > packed.size)
		return NULL;
	section->bytes = malloc(packing.size + 1);
	TRY_ALLOC(section->bytes);
	if (unpack(packing, &cursor, section->bytes))
		section->size = packing.size;
	return NULL;
}

struct error *section_read(const struct image *image, const char *name, struct section *section)
{
	Elf_Scn *plain = image_section(image, name);
	GElf_Shdr header;

	*section = (struct section){ 0 };
	if (!gelf_getshdr(plain ? plain : find_gnu_compressed(image, name), &header) ||
	    !header.sh_size)
		return NULL;
	TRY(read_bytes(image, header.sh_offset, header.sh_size, section));
	if (section->size < header.sh_size)
		section_deinit(section);
	else if (!plain || (header.sh_flags & SHF_COMPRESSED))
		TRY(inflate_section(image, !plain, section));
	section->address = header.sh_addr;
	if (!section->size)
		notes_add(image_notes(image), "%s of %s is damaged, and is not used", name,
			  image->path);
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
	return read_bytes(image, segment->file_offset + skipped, MIN(size, segment->size - skipped),
			  section);
}
