#include "runtimes/recognition.h"

#include <string.h>

#include "modules/section.h"

#define MAX_FUNCTION_SIZE MIB
#define MIN_COLD_JUMPS 8
#define MAX_CHAIN 32

bool recognition_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *own = gelf_getshdr(section, header)
					  ? elf_strptr(elf, names, header->sh_name)
					  : NULL;

		if (own && strcmp(own, name) == 0)
			return true;
	}
	return false;
}

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, uint32_t type, GElf_Shdr *header)
{
	do
		section = elf_nextscn(elf, section);
	while (section && !(gelf_getshdr(section, header) && header->sh_type == type));
	return section;
}

/* @count words of @section from the @first on, or NULL. */
static const uint32_t *words_of(Elf *elf, const GElf_Shdr *section, uint64_t first, size_t count)
{
	const Elf_Data *data;

	if (!count || first + count > section->sh_size / sizeof(uint32_t))
		return NULL;
	data = elf_getdata_rawchunk(elf, (int64_t)(section->sh_offset + first * sizeof(uint32_t)),
				    count * sizeof(uint32_t), ELF_T_WORD);
	return data ? data->d_buf : NULL;
}

/*
 * Whether the dynamic linker's hash table rules out that the file defines @name. It has a header, a
 * Bloom filter, the first symbol of each bucket, and the symbols' hashes, in which the lowest bit
 * marks the last of a bucket.
 */
static bool is_ruled_out(Elf *elf, const char *name)
{
	enum {
		BUCKET_COUNT,
		FIRST_SYMBOL,
		FILTER_SIZE,
		SHIFT,
		HEADER_WORDS
	};
	const uint32_t hash = elf_gnu_hash(name), *header, *bucket, *chain;
	uint64_t buckets, start, count;
	GElf_Shdr table;

	if (!next_section(elf, NULL, SHT_GNU_HASH, &table) ||
	    !(header = words_of(elf, &table, 0, HEADER_WORDS)) || !header[BUCKET_COUNT])
		return false;
	buckets = HEADER_WORDS +
		  gelf_fsize(elf, ELF_T_ADDR, header[FILTER_SIZE], EV_CURRENT) / sizeof(uint32_t);
	bucket = words_of(elf, &table, buckets + hash % header[BUCKET_COUNT], 1);
	if (!bucket || !*bucket)
		return bucket;
	start = buckets + header[BUCKET_COUNT] + (*bucket - header[FIRST_SYMBOL]);
	count = MIN(table.sh_size / sizeof(uint32_t) - start, MAX_CHAIN);
	chain = words_of(elf, &table, start, count);
	for (size_t i = 0; chain && i < count && (chain[i] | 1) != (hash | 1); i++) {
		if (chain[i] & 1)
			return true;
	}
	return false;
}

bool recognition_start_symbols(struct symbol_scan *scan, Elf *elf, uint32_t table, const char *mark)
{
	GElf_Shdr header;
	Elf_Scn *section = next_section(elf, NULL, table, &header);
	const Elf_Data *names;

	if (!section || (mark && table == SHT_DYNSYM && is_ruled_out(elf, mark)))
		return false;
	names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!names || !names->d_buf ||
	    (mark && !memmem(names->d_buf, names->d_size, mark, strlen(mark))))
		return false;
	*scan = (struct symbol_scan){ elf, elf_getdata(section, NULL), header.sh_link };
	return true;
}

/* The first entry of a table is no symbol. */
bool recognition_next_symbol(struct symbol_scan *scan)
{
	while (gelf_getsym(scan->symbols, ++scan->index, &scan->symbol)) {
		if (scan->symbol.st_shndx != SHN_UNDEF &&
		    (scan->name = elf_strptr(scan->elf, scan->names_index, scan->symbol.st_name)))
			return true;
	}
	return false;
}

void recognition_find_symbols(Elf *elf, uint32_t table, const char *mark, const char *const *names,
			      size_t count, GElf_Sym *found)
{
	struct symbol_scan scan;

	if (!recognition_start_symbols(&scan, elf, table, mark))
		return;
	while (recognition_next_symbol(&scan)) {
		for (size_t i = 0; i < count; i++) {
			if (strcmp(scan.name, names[i]) == 0)
				found[i] = scan.symbol;
		}
	}
}

bool recognition_next_relocation(struct relocation_scan *scan)
{
	GElf_Shdr header;

	while (!gelf_getrela(scan->entries, scan->index++, &scan->relocation)) {
		scan->table = next_section(scan->elf, scan->table, SHT_RELA, &header);
		if (!scan->table)
			return false;
		scan->entries = header.sh_flags & SHF_ALLOC ? elf_getdata(scan->table, NULL) : NULL;
		scan->index = 0;
	}
	return true;
}

/* Its index among the dynamic symbols, or 0. */
static size_t find_index(Elf *elf, const char *name)
{
	struct symbol_scan scan;

	if (!recognition_start_symbols(&scan, elf, SHT_DYNSYM, name))
		return 0;
	while (recognition_next_symbol(&scan)) {
		if (strcmp(scan.name, name) == 0)
			return scan.index;
	}
	return 0;
}

uint64_t recognition_find_pointer(Elf *elf, const char *name)
{
	const size_t index = find_index(elf, name);

	for (struct relocation_scan scan = { elf }; index && recognition_next_relocation(&scan);) {
		const uint32_t type = GELF_R_TYPE(scan.relocation.r_info);

		if (GELF_R_SYM(scan.relocation.r_info) == index &&
		    (type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT))
			return scan.relocation.r_offset;
	}
	return 0;
}

const struct image_segment *recognition_find_code(const struct image *image)
{
	const struct image_segment *largest = NULL;

	vector_for_each(segment, &image->segments) {
		if (segment->is_code && (!largest || segment->size > largest->size))
			largest = segment;
	}
	return largest;
}

/*
 * A conditional jump that leaves the function goes to that part. Bytes that merely look like one
 * are few, and so do not move the median.
 */
struct error *recognition_find_cold_part(const struct image *image, uint64_t start, uint64_t size,
					 uint64_t *address)
{
	const struct image_segment *segment = image_segment_at(image, start);
	CLEANUP(vector_deinit) VECTOR(uint64_t) targets = { 0 };
	CLEANUP(section_deinit) struct section function = { 0 };

	if (image->arch != ARCH_X86_64 || !segment)
		return NULL;
	TRY(section_read_at(image, start, MIN(size, MAX_FUNCTION_SIZE), &function));
	for (size_t at = 0; at < function.size; at++) {
		struct cursor code = section_cursor_at(&function, at);
		bool is_jump = cursor_u8(&code) == 0x0f && (cursor_u8(&code) & 0xf0) == 0x80;
		int32_t distance = (int32_t)cursor_u32(&code);
		uint64_t target = start + code.position + distance;

		if (is_jump && !code.failed && target - start >= size &&
		    target - segment->address < segment->size)
			TRY_ALLOC(vector_push(&targets, target));
	}
	vector_sort(&targets, vector_compare_keys);
	if (targets.count >= MIN_COLD_JUMPS)
		*address = targets.items[targets.count / 2];
	return NULL;
}
