#include "runtimes/php/build.h"

#include <errno.h>

#include "modules/section.h"
#include "runtimes/php/exports.h"
#include "runtimes/recognition.h"

/* The hybrid loop has a label for each of about 1,000 handlers, and the others are a few lines. */
#define MIN_HYBRID_LOOP_SIZE (4 * KIB)

/* Where the hybrid interpreter keeps its instruction: see ZEND_VM_IP_GLOBAL_REG. */
#define X86_64_OP_REGISTER X86_64_R15
#define ARM64_OP_REGISTER 28

/* An API number is a date. */
#define FIRST_API 20000000
#define LAST_API 20991231
#define MAX_DATA_SIZE (16 * MIB)

/* On arm64 the program's thread-local block follows a header of this size. */
#define ARM64_TLS_HEADER 16

_Static_assert(sizeof(struct php_description) <= sizeof((struct walker_description){}.layout),
	       "the walker can be told all of it");

/* No symbol has the version, but each built-in extension has an entry among the file's data. */
static struct error *find_api(const struct image *image, uint32_t *api)
{
	for (size_t i = image->segments.count; i-- && !image->segments.items[i].is_code;) {
		const struct image_segment *segment = &image->segments.items[i];
		const uint64_t start = align_up(segment->address, sizeof(uint64_t));
		CLEANUP(section_deinit) struct section data = { 0 };
		struct cursor words;

		TRY(section_read_at(image, start, MIN(segment->size, MAX_DATA_SIZE), &data));
		for (words = section_cursor(&data); cursor_left(&words);) {
			const uint32_t size = cursor_u32(&words);

			*api = cursor_u32(&words);
			if (size == PHP_MODULE_ENTRY_SIZE && *api >= FIRST_API && *api <= LAST_API)
				return NULL;
		}
	}
	return error_new(ENOTSUP, "%s has a PHP whose version cannot be found", image->path);
}

static struct error *find_version(const struct image *image, const struct php_version **found)
{
	const struct php_version *version = php_versions;
	uint32_t api = 0;

	TRY(find_api(image, &api));
	while (version->api && version->api != api)
		version++;
	*found = version;
	if (version->api)
		return NULL;
	return error_new(ENOTSUP, "%s has a PHP with API %u, and dwprof knows PHP %u.%u to %u.%u",
			 image->path, api, php_versions->major, php_versions->minor,
			 version[-1].major, version[-1].minor);
}

/* Sets @distance, from the claimed code, unless @address is 0. Returns whether that fits. */
static bool set_distance(const struct php_build *build, uint64_t address, int32_t *distance)
{
	const int64_t wide = address ? (int64_t)(address - build->code_start) : 0;

	*distance = (int32_t)wide;
	return *distance == wide;
}

/* A program's thread-local block has a fixed place. A library's is told by the dynamic linker. */
static bool describe_tls(const struct image *image, const struct php_exports *exports,
			 const struct php_build *build, struct php_description *told)
{
	uint64_t alignment;
	GElf_Phdr block;

	if (!image_program_header(image, PT_TLS, &block) || block.p_memsz > MIB ||
	    block.p_align > MIB || exports->tls_variable > block.p_memsz)
		return false;
	alignment = MAX(block.p_align, 1);
	told->tls_word_count = MIN(block.p_memsz / sizeof(uint64_t), PHP_MAX_TLS_WORDS);
	if (exports->tls_slot)
		told->tls_offset = -(int32_t)exports->tls_variable;
	else if (exports->globals_pointer)
		return false;
	else if (image->arch == ARCH_ARM64)
		told->tls_offset = (int32_t)align_up(ARM64_TLS_HEADER, alignment);
	else
		told->tls_offset = -(int32_t)align_up(block.p_memsz, alignment);
	return told->tls_word_count && set_distance(build, exports->tls_slot, &told->tls_distance);
}

static struct error *describe(const struct image *image, const struct php_exports *exports,
			      struct php_build *build)
{
	const uint64_t offset = exports->symbols[PHP_EXPORT_GLOBALS_OFFSET].st_value;
	const uint64_t globals = offset ?: exports->symbols[PHP_EXPORT_GLOBALS].st_value;
	struct php_description told = { .is_globals_indirect = exports->globals_pointer != 0,
					.layout = build->version->layout };

	if (build->is_hybrid)
		told.op_register =
			image->arch == ARCH_ARM64 ? ARM64_OP_REGISTER : X86_64_OP_REGISTER;
	if (!set_distance(build, exports->globals_pointer ?: globals, &told.globals_distance) ||
	    !set_distance(build, exports->symbols[PHP_EXPORT_FRAMELESS].st_value,
			  &told.frameless_distance))
		return error_new(ENOTSUP, "%s has a PHP whose data is too far from its code",
				 image->path);
	if (offset && !describe_tls(image, exports, build, &told))
		return error_new(ENOTSUP,
				 "%s has a thread-safe PHP whose threads' data has no fixed place",
				 image->path);
	build->common.description.number = PHP_LANGUAGE;
	memcpy(build->common.description.layout, &told, sizeof(told));
	return NULL;
}

static struct code_range range_of(const struct php_exports *exports, enum php_export which)
{
	const GElf_Sym *symbol = &exports->symbols[which];

	return (struct code_range){ symbol->st_value, symbol->st_value + symbol->st_size, true };
}

struct error *php_build_recognise(const struct image *image, Elf *elf, struct runtime_build **found)
{
	OWNED(free) struct php_build *build = NULL;
	const struct image_segment *code;
	struct php_exports exports;

	if (!php_exports_find(elf, &exports) ||
	    !(code = image_segment_at(image, exports.symbols[PHP_EXPORT_LOOP].st_value)))
		return NULL;
	if (image->arch != ARCH_X86_64 && image->arch != ARCH_ARM64)
		return error_new(ENOTSUP, "%s has a PHP that is not for x86-64 or arm64",
				 image->path);
	TRY_ALLOC(build = malloc(sizeof(*build)));
	*build = (struct php_build){
		.common = { .file_offset = code->file_offset,
			    .description.code_size = MIN(code->size, UINT32_MAX) },
		.is_hybrid = exports.symbols[PHP_EXPORT_LOOP].st_size >= MIN_HYBRID_LOOP_SIZE,
		.code_start = code->address,
		.loop = range_of(&exports, PHP_EXPORT_LOOP),
		.execute = range_of(&exports, PHP_EXPORT_EXECUTE),
		.call = range_of(&exports, PHP_EXPORT_CALL),
		.resume = range_of(&exports, PHP_EXPORT_RESUME),
	};
	TRY(find_version(image, &build->version));
	TRY(describe(image, &exports, build));
	TRY(recognition_find_cold_part(image, build->loop.start,
				       build->loop.end - build->loop.start, &build->in_cold_loop));
	*found = &TAKE(build)->common;
	return NULL;
}

void php_build_free(struct runtime_build *build)
{
	free(container_of(build, struct php_build, common));
}
