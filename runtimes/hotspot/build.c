#include "runtimes/hotspot/build.h"

#include "runtimes/recognition.h"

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

struct error *hotspot_build_recognise(const struct image *image, Elf *elf,
				      struct runtime_build **found)
{
	const struct image_segment *code = recognition_find_code(image);
	struct hotspot_build build = { .arch = image->arch }, *kept;
	GElf_Sym exports[HOTSPOT_EXPORT_COUNT] = { 0 }, stub_list = { 0 };

	recognition_find_symbols(elf, SHT_DYNSYM, export_names[EXPORT_FIELDS], export_names,
				 HOTSPOT_EXPORT_COUNT, exports);
	if (!exports[EXPORT_FIELDS].st_value || !code)
		return NULL;
	if (image->arch != ARCH_X86_64 && image->arch != ARCH_ARM64)
		return error_new(ENOTSUP, "%s is a HotSpot for %s, and not for x86-64 or arm64",
				 image->path, arch_name(image->arch));
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++) {
		build.exports[i] = exports[i].st_value;
		if (!build.exports[i])
			return error_new(ENOTSUP, "%s is a HotSpot that does not export %s",
					 image->path, export_names[i]);
	}
	recognition_find_symbols(elf, SHT_SYMTAB, stub_list_name, &stub_list_name, 1, &stub_list);
	build.stub_list = stub_list.st_value;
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
