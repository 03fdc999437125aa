/* The patterns are instructions from vm_x64.dasc and vm_arm64.dasc. L is the thread, G global. */
#include "runtimes/luajit/build.h"

#include <errno.h>

#include "core/buffer.h"
#include "runtimes/luajit/locate.h"
#include "runtimes/luajit/walker.h"

#define MAX_GLOBAL_STATE (16 * KIB)
#define MAX_SEARCHED_BYTES (256 * MIB) /* in all of a file's segments */
#define VERSION_PREFIX "LuaJIT 2."

static unsigned digit(char letter)
{
	return letter <= '9' ? letter - '0' : letter - 'a' + 10;
}

bool build_matches(const struct build *build, uint64_t offset, const char *pattern)
{
	for (;; pattern += 3, offset++) {
		if (offset >= build->common.description.code_size ||
		    (*pattern != '?' &&
		     build->code[offset] != (digit(pattern[0]) << 4 | digit(pattern[1]))))
			return false;
		if (!pattern[2])
			return true;
	}
}

/* The offset of the first match; or 0, where no pattern is expected. */
static uint32_t locate(const struct build *build, const char *pattern)
{
	for (uint32_t at = 1; at < build->common.description.code_size; at++) {
		if (build_matches(build, at, pattern))
			return at;
	}
	return 0;
}

/* The 32 bits that are @skip bytes into the first match, or 0. */
static uint32_t find(const struct build *build, const char *pattern, size_t skip)
{
	uint32_t at = locate(build, pattern), word = 0;

	if (at && at + skip + sizeof(word) <= build->common.description.code_size)
		memcpy(&word, build->code + at + skip, sizeof(word));
	return word;
}

static bool has_all(const struct build *build, const char *const *patterns)
{
	while (*patterns && locate(build, *patterns))
		patterns++;
	return !*patterns;
}

/* Makes an offset from r14 one from G. */
static uint32_t x86_64_offset(const struct build *build, const char *pattern, size_t skip)
{
	uint32_t offset = find(build, pattern, skip);

	return offset ? offset + build->dispatch_offset : 0;
}

static bool read_x86_64(struct build *build, struct luajit_offsets *offsets)
{
	static const char *const fixed[] = {
		"55 53 41 57 41 56 48 83 ec 28 48 89 fd 48 89 7c 24 10", /* a C frame, with L */
		"48 89 44 24 18 48 89 44 24 20 89 44 24 08 89 44 24 0c", /* its other fields */
		"4c 89 7d 50",						 /* L->cframe */
		"48 8b 55 20 48 8b 45 28",				 /* L->base, L->top */
		"4c 8b 7d 38 4c 2b 7d 28",				 /* L->stack */
		"4c 8b 7b b4",						 /* a prototype's size */
		"83 7d 14 01",						 /* a string's length */
		NULL,
	};
	static const char enter[] = "49 89 ae ?? ?? ?? ?? 41 c7 86 ?? ?? ?? ?? ff ff ff ff";

	build->dispatch_offset = find(build, "4c 8b 75 10 49 81 c6", 7);
	offsets->current_thread = x86_64_offset(build, enter, 3);
	offsets->vm_state = x86_64_offset(build, enter, 10);
	offsets->trace_base = x86_64_offset(build, "48 8b 6c 24 10 49 89 96", 8);
	build->traces_offset =
		x86_64_offset(build, "49 8b 8e ?? ?? ?? ?? 48 8b 04 c1 48 8b 40 58", 3);
	/* From the pushes of vm_exit_handler to just after the stack pointer is put back. */
	build->exit_start = locate(build, "41 55 41 54 41 53 41 52");
	build->exit_end = locate(build, "4c 8b 21 48 89 cc") + 6;
	return has_all(build, fixed) && build->dispatch_offset;
}

/* The offset in the load or store that a pattern starts with, which must be from G, in x22. */
static uint32_t arm64_offset(const struct build *build, const char *pattern)
{
	uint32_t instruction = find(build, pattern, 0);

	return (instruction >> 5 & 0x1f) == 22 ? (instruction >> 10 & 0xfff) << (instruction >> 30)
					       : 0;
}

static bool read_arm64(struct build *build, struct luajit_offsets *offsets)
{
	static const char *const fixed[] = {
		"ff 43 03 d1 fd 7b 0c a9 fd 03 03 91 f4 4f 0b a9", /* a C frame */
		"f6 0a 40 f9 f3 03 01 aa f7 0b 00 f9",		   /* L->glref; L in the frame */
		"ff 27 00 b9 f7 07 00 f9 ff 03 00 f9 e8 2a 00 f9", /* its other fields; L->cframe */
		"f3 02 42 a9",					   /* L->base, L->top */
		"b4 42 5b f8",					   /* a prototype's size */
		"00 14 40 b9",					   /* a string's length */
		NULL,
	};

	offsets->current_thread = arm64_offset(build, "d7 ?? ?? f9 fb 03 13 aa");
	offsets->vm_state = arm64_offset(build, "da ?? ?? b9");
	offsets->trace_base = arm64_offset(build, "d3 ?? ?? f9 d7 ?? ?? f9 ff 43 00 d1");
	if (locate(build, "9b 2f 40 f9 d3")) /* a trace's machine code */
		build->traces_offset = arm64_offset(build, "c0 ?? ?? f9 ?? ?? ?? ?? 1c 78 7c f8");
	return has_all(build, fixed);
}

static bool read_layout(struct build *build)
{
	struct luajit_offsets *offsets = (void *)build->common.description.layout;
	uint32_t next;

	if (!(build->arch == ARCH_X86_64 && read_x86_64(build, offsets)) &&
	    !(build->arch == ARCH_ARM64 && read_arm64(build, offsets)))
		return false;
	/* The two are neighbours, and a build without the compiler never uses the second. */
	next = offsets->current_thread + sizeof(uint64_t);
	if (!offsets->trace_base && !build->traces_offset)
		offsets->trace_base = next;
	return offsets->vm_state && offsets->vm_state < offsets->current_thread &&
	       offsets->trace_base == next && next < MAX_GLOBAL_STATE;
}

static void free_build(struct build *build)
{
	free(build->code);
	free(build);
}

DEFINE_OWNED(struct build, free_build)

void build_free(struct runtime_build *common)
{
	free_build(container_of(common, struct build, common));
}

/* Reads the segment, if there is one, that has LuaJIT's name and version. */
static struct error *read_constants(const struct image *image, struct buffer *bytes)
{
	size_t left = MAX_SEARCHED_BYTES;

	for (size_t i = image->segments.count; left && i-- > 0; bytes->size = 0) {
		const struct image_segment *segment = &image->segments.items[i];
		size_t size = MIN(MIN(segment->size, image->file_size), left);

		left -= size;
		TRY_ALLOC(buffer_room(bytes, size));
		bytes->size = image_read(image, segment->address, bytes->bytes, size);
		if (memmem(bytes->bytes, bytes->size, VERSION_PREFIX, strlen(VERSION_PREFIX)))
			break;
	}
	return NULL;
}

struct error *build_recognise(const struct image *image, Elf *elf, struct runtime_build **found)
{
	CLEANUP(buffer_deinit) struct buffer constants = { 0 };
	OWNED(free_build) struct build *build = NULL;
	uint64_t address = 0;
	uint32_t size;

	TRY(locate_vm(image, elf, &address, &size));
	if (!size)
		return NULL;
	build = calloc(1, sizeof(*build));
	TRY_ALLOC(build && (build->code = malloc(size)));
	build->arch = image->arch;
	build->common.description.number = LUAJIT_LANGUAGE;
	build->common.description.code_size = image_read(image, address, build->code, size);
	TRY(read_constants(image, &constants));
	if (!image_offset_of(image, address, &build->common.file_offset) || !read_layout(build))
		return constants.size ? error_new(ENOTSUP,
						  "%s has a LuaJIT of unknown layout, and not 2.1 "
						  "with GC64",
						  image->path)
				      : NULL;
	built_ins_read(&build->built_ins, cursor_over(constants.bytes, constants.size));
	*found = &TAKE(build)->common;
	return NULL;
}
