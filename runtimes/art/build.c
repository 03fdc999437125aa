#include "runtimes/art/build.h"

#include "runtimes/recognition.h"

static const char *const descriptor_name = "__dex_debug_descriptor";

struct error *art_build_recognise(const struct image *image, Elf *elf, struct runtime_build **found)
{
	const struct image_segment *code = recognition_find_code(image);
	OWNED(free) struct art_build *build = NULL;
	GElf_Sym descriptor = { 0 };

	recognition_find_symbols(elf, SHT_DYNSYM, descriptor_name, &descriptor_name, 1,
				 &descriptor);
	if (!descriptor.st_value || !code)
		return NULL;
	TRY_ALLOC(build = malloc(sizeof(*build)));
	*build = (struct art_build){
		.common = { .file_offset = code->file_offset,
			    .description.code_size = MIN(code->size, UINT32_MAX) },
		.descriptor_distance = descriptor.st_value - code->address,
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
