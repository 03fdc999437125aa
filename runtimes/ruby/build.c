#include "runtimes/ruby/build.h"

#include <errno.h>

#include "runtimes/ruby/globals.h"

#define ENGINE "ruby"

_Static_assert(sizeof(struct ruby_description) <= sizeof((struct walker_description){}.layout),
	       "the walker can be told all of it");

static void read_export(const struct image *image, const struct ruby_exports *exports,
			enum ruby_export export, void *to, size_t size)
{
	if (exports->symbols[export].st_value)
		image_read(image, exports->symbols[export].st_value, to, size);
}

/* The structs change until a version's release, and then stay. Before it the patch level is -1. */
static struct error *find_version(const struct image *image, const struct ruby_exports *exports,
				  const struct ruby_version **found)
{
	const struct ruby_version *version = ruby_versions;
	struct {
		int32_t major, minor;
	} number = { 0 };
	char engine[sizeof(ENGINE)] = "";
	int32_t patch_level = 0;

	read_export(image, exports, RUBY_EXPORT_API_VERSION, &number, sizeof(number));
	read_export(image, exports, RUBY_EXPORT_PATCH_LEVEL, &patch_level, sizeof(patch_level));
	read_export(image, exports, RUBY_EXPORT_ENGINE, engine, sizeof(engine));
	while (version->major && (version->major != number.major || version->minor != number.minor))
		version++;
	*found = version;
	if (memcmp(engine, ENGINE, sizeof(engine)) != 0)
		return error_new(ENOTSUP, "%s has a Ruby that is not CRuby", image->path);
	if (!version->major)
		return error_new(ENOTSUP, "%s has Ruby %d.%d, and dwprof knows %u.%u to %u.%u",
				 image->path, number.major, number.minor, ruby_versions->major,
				 ruby_versions->minor, version[-1].major, version[-1].minor);
	if (patch_level < 0)
		return error_new(ENOTSUP, "%s has a preview of Ruby %u.%u", image->path,
				 version->major, version->minor);
	return NULL;
}

bool ruby_build_describe(struct ruby_build *build, uint64_t vm, uint64_t names)
{
	const struct ruby_description told = { (int32_t)(vm - build->code_start),
					       (int32_t)(names - build->code_start),
					       build->version->layout };

	build->common.description.number = RUBY_LANGUAGE;
	memcpy(build->common.description.layout, &told, sizeof(told));
	return build->code_start + told.vm_distance == vm &&
	       build->code_start + told.names_distance == names;
}

static struct error *read_build(const struct image *image, Elf *elf,
				const struct ruby_exports *exports, struct ruby_build *build)
{
	uint64_t vm, names;

	TRY(find_version(image, exports, &build->version));
	vm = ruby_globals_find_vm(image, elf, exports);
	names = ruby_globals_find_names(image, exports, build->version->layout.last_operator_id);
	if (!vm || !names || !ruby_build_describe(build, vm, names))
		return error_new(ENOTSUP, "%s has a Ruby %u.%u whose %s was not found", image->path,
				 build->version->major, build->version->minor,
				 vm ? "table of symbols" : "VM");
	return NULL;
}

struct error *ruby_build_recognise(const struct image *image, Elf *elf,
				   struct runtime_build **found)
{
	OWNED(free) struct ruby_build *build = NULL;
	const struct image_segment *code;
	struct ruby_exports exports;

	if (!ruby_globals_find_exports(elf, &exports) ||
	    !(code = image_segment_at(image, exports.symbols[RUBY_EXPORT_ID_TO_STRING].st_value)))
		return NULL;
	if (arch_is_32_bit(image->arch))
		return error_new(ENOTSUP, "%s has a 32-bit Ruby", image->path);
	TRY_ALLOC(build = calloc(1, sizeof(*build)));
	build->common.file_offset = code->file_offset;
	build->common.description.code_size = MIN(code->size, UINT32_MAX);
	build->code_start = code->address;
	TRY(read_build(image, elf, &exports, build));
	*found = &TAKE(build)->common;
	return NULL;
}

void ruby_build_free(struct runtime_build *build)
{
	free(container_of(build, struct ruby_build, common));
}
