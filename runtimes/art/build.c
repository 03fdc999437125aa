#include "runtimes/art/build.h"

#define DESCRIPTOR "__dex_debug_descriptor"

/* Every mapped file comes here, so its symbols are read only if the name is among its strings. */
static uint64_t find_in_table(Elf *elf, Elf_Scn *table, size_t names_index)
{
	Elf_Data *names = elf_getdata(elf_getscn(elf, names_index), NULL), *symbols;
	GElf_Sym symbol;

	if (!names || !names->d_buf ||
	    !memmem(names->d_buf, names->d_size, DESCRIPTOR, sizeof(DESCRIPTOR)))
		return 0;
	symbols = elf_getdata(table, NULL);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names_index, symbol.st_name);

		if (symbol.st_shndx != SHN_UNDEF && name && strcmp(name, DESCRIPTOR) == 0)
			return symbol.st_value;
	}
	return 0;
}

/* Its address, or 0. */
static uint64_t find_descriptor(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
			return find_in_table(elf, section, header.sh_link);
	}
	return 0;
}

struct error *art_build_recognise(const struct image *image, Elf *elf, struct runtime_build **found)
{
	uint64_t descriptor = find_descriptor(elf);
	const struct image_segment *code = NULL;
	OWNED(free) struct art_build *build = NULL;

	vector_for_each(segment, &image->segments) {
		if (segment->is_code && (!code || segment->size > code->size))
			code = segment;
	}
	if (!descriptor || !code)
		return NULL;
	TRY_ALLOC(build = malloc(sizeof(*build)));
	*build = (struct art_build){
		.common = { .file_offset = code->file_offset,
			    .description.code_size = MIN(code->size, UINT32_MAX) },
		.descriptor_distance = descriptor - code->address,
		.pool = calloc(1, sizeof(*build->pool)),
	};
	TRY_ALLOC(build->pool);
	*found = &TAKE(build)->common;
	return NULL;
}

void art_build_free(struct runtime_build *build)
{
	struct art_build *art = container_of(build, struct art_build, common);

	free(art->pool);
	free(art);
}
