#include "runtimes/hotspot/build.h"

static const char *const export_names[HOTSPOT_EXPORT_COUNT] = {
	[EXPORT_FIELDS] = "gHotSpotVMStructs",
	[EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
	[EXPORT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

static const char *const stub_list_name = "_ZN12StubCodeDesc5_listE";

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	}
	return section;
}

/* Every mapped file comes here, so its symbols are read only if its strings have the first name. */
static void find_variables(Elf *elf, uint32_t table_type, const char *const *names, size_t count,
			   uint64_t *addresses)
{
	GElf_Shdr header;
	Elf_Scn *table = find_section(elf, table_type, &header);
	Elf_Data *strings = table ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	Elf_Data *symbols;
	GElf_Sym symbol;

	if (!strings || !strings->d_buf ||
	    !memmem(strings->d_buf, strings->d_size, names[0], strlen(names[0]) + 1))
		return;
	symbols = elf_getdata(table, NULL);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = NULL;

		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF)
			name = elf_strptr(elf, header.sh_link, symbol.st_name);
		for (size_t j = 0; name && j < count; j++) {
			if (strcmp(name, names[j]) == 0)
				addresses[j] = symbol.st_value;
		}
	}
}

static const struct image_segment *find_code(const struct image *image)
{
	vector_for_each(segment, &image->segments) {
		if (segment->is_code)
			return segment;
	}
	return NULL;
}

struct error *hotspot_build_recognise(const struct image *image, Elf *elf,
				      struct runtime_build **found)
{
	const struct image_segment *code = find_code(image);
	struct hotspot_build build = { .arch = image->arch }, *kept;

	find_variables(elf, SHT_DYNSYM, export_names, HOTSPOT_EXPORT_COUNT, build.exports);
	if (!build.exports[EXPORT_FIELDS] || !code)
		return NULL;
	if (image->arch != ARCH_X86_64 && image->arch != ARCH_ARM64)
		return error_new(ENOTSUP, "%s is a HotSpot for %s, and not for x86-64 or arm64",
				 image->path, arch_name(image->arch));
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++) {
		if (!build.exports[i])
			return error_new(ENOTSUP, "%s is a HotSpot that does not export %s",
					 image->path, export_names[i]);
	}
	find_variables(elf, SHT_SYMTAB, &stub_list_name, 1, &build.stub_list);
	build.common.file_offset = code->file_offset;
	build.code_address = code->address;
	TRY_ALLOC(kept = malloc(sizeof(*kept)));
	*kept = build;
	*found = &kept->common;
	return NULL;
}

void hotspot_build_free(struct runtime_build *build)
{
	free(container_of(build, struct hotspot_build, common));
}
