#include "formats/wrong_file.h"

#include <errno.h>

#include "formats/recording/layout.h"

#define MAGIC(text) text, sizeof(text) - 1

#define IS_A_REPORT "Reports cannot be read back: name the recording that it was made from."
#define UNPACK_WITH(tool) \
	"If it holds one, unpack it first, or use a pipe: " tool " FILE | dwprof report -i -"
#define EXTRACT "If it holds one, extract that first."

struct foreign_format {
	const char *magic;
	size_t magic_size;
	const char *kind, *advice;
	size_t offset; /* of the magic */
};

/* The first that matches counts. No magic is a likely start for the name of a thread. */
static const struct foreign_format foreign_formats[] = {
	{ MAGIC("\177ELF"), "an ELF file (a program, a library or a core dump)",
	  "To profile a program: dwprof record -- PROGRAM" },
	{ MAGIC("\x1f\x8b"), "a gzip file, such as a pprof profile", UNPACK_WITH("gzip -dc") },
	{ MAGIC("\x28\xb5\x2f\xfd"), "a zstd file", UNPACK_WITH("zstd -dc") },
	{ MAGIC("\xfd"
		"7zXZ\0"),
	  "an xz file", UNPACK_WITH("xz -dc") },
	{ MAGIC("1AY&SY"), "a bzip2 file", UNPACK_WITH("bzip2 -dc"), .offset = 4 },
	{ MAGIC("PK\3\4"), "a zip archive", EXTRACT },
	{ MAGIC("ustar\0"), "a tar archive", EXTRACT, .offset = 257 },
	{ MAGIC("ustar  \0"), "a tar archive", EXTRACT, .offset = 257 },
	{ MAGIC("\x89PNG"), "a PNG picture", IS_A_REPORT },
	{ MAGIC("<!doctype html"), "an HTML page", IS_A_REPORT },
	{ MAGIC("<!DOCTYPE html"), "an HTML page", IS_A_REPORT },
	{ MAGIC("<html"), "an HTML page", IS_A_REPORT },
	{ MAGIC("<svg "), "an SVG picture", IS_A_REPORT },
	{ MAGIC("<?xml "), "an XML file, such as an SVG picture", IS_A_REPORT },
	{ MAGIC("{\""), "a JSON file, such as a profile for Firefox or speedscope", IS_A_REPORT },
	{ MAGIC("# Duration: "), "the text of dwprof report", IS_A_REPORT },
	{ MAGIC("# To display the perf.data header"), "the text of perf report", IS_A_REPORT },
	{ MAGIC("DTiJ\1\0\0\0"), "a jitdump file",
	  "dwprof record finds it by itself, while the program that writes it runs." },
	{ MAGIC("SIMPLEPERF\1\0"), "the output of simpleperf report-sample",
	  "Name the perf.data that it was made from." },
	{ MAGIC("version https://git-lfs"), "a Git LFS pointer", "Fetch the file: git lfs pull" },
};

static bool has_at(struct cursor start, size_t offset, const char *magic, size_t size)
{
	cursor_skip(&start, offset);
	return cursor_accept(&start, magic, size);
}

/* What `zstd -d` makes of a recording starts with its first CHUNK record. */
static bool is_unpacked_recording(struct cursor start)
{
	bool is_chunk = cursor_varint(&start) == RECORD_CHUNK;
	struct cursor body = cursor_slice(&start, cursor_varint(&start));

	cursor_u32(&body);
	return is_chunk && !cursor_varint(&body) && cursor_varint(&body) == CHUNK_RESTARTS &&
	       !body.failed;
}

struct error *wrong_file_refuse_known(const char *name, struct cursor start)
{
	if (!start.size)
		return error_new(EINVAL, "%s is empty", name);
	if (start.size > 1 && start.size <= RECORDING_SIGNATURE_SIZE + 1 &&
	    has_at(start, 0, RECORDING_SIGNATURE, MIN(start.size, RECORDING_SIGNATURE_SIZE)))
		return error_new(EINVAL, "%s is a recording that is cut short after %zu bytes",
				 name, start.size);
	if (is_unpacked_recording(start))
		return error_new(EINVAL,
				 "%s is a recording that zstd has unpacked\n"
				 "Name the original, which dwprof reads as it is.",
				 name);
	for (size_t i = 0; i < ARRAY_SIZE(foreign_formats); i++) {
		const struct foreign_format *format = &foreign_formats[i];

		if (has_at(start, format->offset, format->magic, format->magic_size))
			return error_new(EINVAL, "%s is %s, and not a recording\n%s", name,
					 format->kind, format->advice);
	}
	return NULL;
}

struct error *wrong_file_refuse(const char *name)
{
	return error_new(EINVAL,
			 "%s is not a recording, perf.data, perf script text or folded stacks",
			 name);
}
