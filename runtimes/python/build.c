#include "runtimes/python/build.h"

#include <errno.h>

#include "runtimes/python/exports.h"
#include "runtimes/recognition.h"

#define FIRST_PUBLISHING_MINOR 13

/* How _PyRuntime begins from 3.13. The version is in the form of PY_VERSION_HEX. */
struct debug_offsets_head {
	char cookie[8];
	uint64_t version;
	uint64_t is_free_threaded;
};

#define COOKIE "xdebugpy"
#define MAJOR_OF(version) ((unsigned)((version) >> 24 & 0xff))
#define MINOR_OF(version) ((unsigned)((version) >> 16 & 0xff))
#define VERSION(major, minor) ((major) << 24 | (minor) << 16)
#define IS_ALPHA_OR_BETA(version) (((version)&0xf0) < 0xc0)

_Static_assert(sizeof(struct python_description) <= sizeof((struct walker_description){}.layout),
	       "the walker can be told all of it");

static uint64_t read_word(const struct image *image, uint64_t address)
{
	uint64_t word = 0;

	image_read(image, address, &word, sizeof(word));
	return word;
}

static uint64_t runtime_address(const struct python_exports *exports)
{
	return exports->symbols[EXPORT_RUNTIME].st_value ?: exports->runtime_section;
}

/* Before 3.11 no constant has the version, and each one exports functions that the last did not. */
static struct error *read_version(const struct image *image, const struct python_exports *exports,
				  struct debug_offsets_head *head)
{
	const GElf_Sym *symbols = exports->symbols;

	image_read(image, runtime_address(exports), head, sizeof(*head));
	if (memcmp(head->cookie, COOKIE, sizeof(head->cookie)) == 0)
		return NULL;
	*head = (struct debug_offsets_head){ 0 };
	if (!symbols[EXPORT_ANY_VERSION].st_value || !symbols[EXPORT_CODE_TYPE].st_value)
		return error_new(ENOTSUP, "%s has a CPython before 3.13, and none of its symbols",
				 image->path);
	if (symbols[EXPORT_VERSION].st_value)
		head->version = read_word(image, symbols[EXPORT_VERSION].st_value);
	else if (symbols[EXPORT_SINCE_3_10].st_value || exports->runtime_section)
		head->version = VERSION(3, 10);
	else if (symbols[EXPORT_SINCE_3_9].st_value)
		head->version = VERSION(3, 9);
	else
		return error_new(ENOTSUP, "%s has a CPython that is older than 3.9", image->path);
	return NULL;
}

static struct error *find_version(const struct image *image, const struct python_exports *exports,
				  const struct python_version **found)
{
	const struct python_version *version = python_versions;
	struct debug_offsets_head head = { 0 };

	TRY(read_version(image, exports, &head));
	for (; version->minor; version++) {
		if (MAJOR_OF(head.version) == 3 && MINOR_OF(head.version) == version->minor &&
		    head.is_free_threaded == version->is_free_threaded)
			break;
	}
	*found = version;
	if (!version->minor)
		return error_new(ENOTSUP, "%s has CPython %u.%u, and dwprof knows 3.%u to 3.%u",
				 image->path, MAJOR_OF(head.version), MINOR_OF(head.version),
				 python_versions->minor, version[-1].minor);
	if (version->minor >= FIRST_PUBLISHING_MINOR && IS_ALPHA_OR_BETA(head.version))
		return error_new(ENOTSUP, "%s has an alpha or a beta of CPython 3.%u", image->path,
				 version->minor);
	return NULL;
}

/* Both layouts are nothing but offsets, so they are taken as arrays. */
static void read_published(const struct image *image, uint64_t runtime, struct python_build *build)
{
	uint16_t places[sizeof(build->layout) / sizeof(uint16_t)], offsets[ARRAY_SIZE(places)];

	memcpy(places, &build->version->published, sizeof(places));
	memcpy(offsets, &build->version->fixed, sizeof(offsets));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (places[i])
			offsets[i] = MIN(read_word(image, runtime + places[i]), UINT16_MAX);
	}
	memcpy(&build->layout, offsets, sizeof(offsets));
}

/* The end of the last word that has one of these members. */
#define EXTENT(...) \
	extent((const uint16_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint16_t[]){ __VA_ARGS__ })))

static uint16_t extent(const uint16_t *offsets, size_t count)
{
	uint64_t last = 0;

	for (size_t i = 0; i < count; i++)
		last = MAX(last, offsets[i]);
	return MIN(align_up(last + 1, sizeof(uint64_t)), PYTHON_MAX_STRUCT);
}

bool python_build_describe(struct python_build *build, int64_t runtime_distance, bool is_indirect)
{
	const struct python_layout *at = &build->layout;
	const struct python_description told = {
		.runtime_distance = (int32_t)runtime_distance,
		.is_runtime_indirect = is_indirect,
		.minor_version = build->version->minor,
		.thread_size =
			EXTENT(at->thread_previous, at->thread_next, at->thread_id, at->thread_top),
		.frame_size = EXTENT(at->frame_previous, at->frame_code, at->frame_position,
				     at->frame_globals, at->frame_owner, at->frame_copy),
		.code_size = EXTENT(at->code_name, at->code_file, at->code_lines,
				    at->code_first_line, at->code_first_traceable),
		.layout = *at,
	};

	build->common.description.number = PYTHON_LANGUAGE;
	memcpy(build->common.description.layout, &told, sizeof(told));
	return told.runtime_distance == runtime_distance &&
	       EXTENT(told.thread_size, told.frame_size, told.code_size, at->text_ascii_data) <
		       PYTHON_MAX_STRUCT;
}

/* A fork of CPython, or a build with Py_TRACE_REFS, has larger objects. */
static bool has_usual_objects(const struct image *image, const struct python_exports *exports,
			      const struct python_build *build)
{
	const struct python_version *version = build->version;
	uint64_t type = exports->symbols[EXPORT_CODE_TYPE].st_value;

	if (version->published.code_bytecode)
		return build->layout.code_bytecode == version->code_type_size;
	return read_word(image, type + version->type_size) == version->code_type_size;
}

static struct error *read_build(const struct image *image, const struct python_exports *exports,
				const struct image_segment *code, struct python_build *build)
{
	uint64_t runtime = exports->runtime_pointer ?: runtime_address(exports);

	TRY(find_version(image, exports, &build->version));
	build->common.file_offset = code->file_offset;
	build->common.description.code_size = MIN(code->size, UINT32_MAX);
	build->code_start = code->address;
	build->loop_start = exports->symbols[EXPORT_LOOP].st_value;
	build->loop_size = exports->symbols[EXPORT_LOOP].st_size;
	read_published(image, runtime_address(exports), build);
	if (!runtime || !has_usual_objects(image, exports, build) ||
	    !python_build_describe(build, (int64_t)(runtime - code->address),
				   exports->runtime_pointer))
		return error_new(ENOTSUP,
				 "%s has a CPython 3.%u whose objects are not the usual ones",
				 image->path, build->version->minor);
	return recognition_find_cold_part(image, build->loop_start, build->loop_size,
					  &build->in_cold_loop);
}

struct error *python_build_recognise(const struct image *image, Elf *elf,
				     struct runtime_build **found)
{
	OWNED(free) struct python_build *build = NULL;
	const struct image_segment *code;
	struct python_exports exports;
	uint64_t loop;

	if (!python_exports_find(elf, &exports))
		return NULL;
	loop = exports.symbols[EXPORT_LOOP].st_value;
	code = loop ? image_segment_at(image, loop) : recognition_find_code(image);
	if (!code)
		return NULL;
	if (arch_is_32_bit(image->arch))
		return error_new(ENOTSUP, "%s has a 32-bit CPython", image->path);
	TRY_ALLOC(build = calloc(1, sizeof(*build)));
	TRY(read_build(image, &exports, code, build));
	*found = &TAKE(build)->common;
	return NULL;
}

void python_build_free(struct runtime_build *build)
{
	free(container_of(build, struct python_build, common));
}
