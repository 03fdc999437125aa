/* Fuzz targets for dex files and for the mappings of R8. */
#include "runtimes/art/dex_frame.h"
#include "runtimes/art/dex_pool.h"
#include "symbols/retrace.h"
#include "tests/fuzz/targets.h"

#define MAX_LOOK_UPS 64
#define HEADER_DISTANCE 1024 /* in the seeds */

static void touch_frame(const struct frame *frame)
{
	fuzz_touch(symbol_label(frame->symbol));
	for (uint32_t i = 0; i < frame->line_count; i++) {
		fuzz_touch(frame->lines[i].file);
		fuzz_touch(symbol_label(frame->lines[i].inlined));
	}
}

static struct error *name_methods(struct dex *dex, struct catalog *catalog, const char *path)
{
	CLEANUP(vector_deinit) dex_matches matches = { 0 };
	struct frame key = { catalog_module(catalog, path, NULL) }, *frame;

	for (size_t i = 0; i < MIN(dex->methods.count, MAX_LOOK_UPS); i++) {
		key.offset = dex->header.data_base + (dex->methods.items[i] >> 32) +
			     (dex->header.is_compact ? 6 : 18);
		matches.count = 0;
		TRY(dex_matches_try(&matches, dex, key.offset));
		TRY(dex_frame_make(catalog, key, &matches, true, &frame));
		touch_frame(frame);
	}
	return NULL;
}

/* Reads the dex file at @offset both as a file and, if it is whole, from memory. */
static struct error *read_dex(struct cursor input, int fd, size_t offset)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct dex_pool pool = { 0 };
	struct dex_header header;
	struct error *error;
	struct dex *dex;
	uint8_t *copy;

	cursor_seek(&input, offset);
	if (!dex_header_parse(input, &header) || header.offset > offset)
		return NULL;
	cursor_seek(&input, offset - header.offset);
	TRY(dex_pool_open(&pool, fd, input.position, &header, &dex));
	fuzz_require(dex);
	error = name_methods(dex, &catalog, "file");
	dex_pool_release(&pool, dex);
	if (error || header.extent_size > cursor_left(&input))
		return error;
	TRY_ALLOC(copy = malloc(header.extent_size));
	cursor_copy(&input, copy, header.extent_size);
	TRY(dex_pool_adopt(&pool, copy, &header, &dex));
	error = name_methods(dex, &catalog, "memory");
	dex_pool_release(&pool, dex);
	return error;
}

struct error *fuzz_dex(struct cursor input)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(input);

	TRY(read_dex(input, file.fd, 0));
	return read_dex(input, file.fd, HEADER_DISTANCE);
}

struct error *fuzz_proguard(struct cursor input)
{
	static const char *const names[] = { "a.b.a", "a.b.b", "a.b.a or a.c.a" };
	OWNED(fclose) FILE *file = fmemopen((void *)input.bytes, input.size, "r");
	CLEANUP(proguard_deinit) struct proguard proguard = { 0 };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const struct module *module = catalog_module(&catalog, "[java]", NULL);

	TRY_ALLOC(file && module);
	TRY(proguard_read(&proguard, file, "mapping"));
	for (uint32_t i = 0; i < 4 * ARRAY_SIZE(names); i++) {
		const struct source_line line = { .line = i / ARRAY_SIZE(names), .start_line = i };
		struct frame frame = { module, .line_count = 1, .lines = &line };
		bool is_mapped;

		frame.symbol = catalog_symbol(&catalog, module, names[i % ARRAY_SIZE(names)],
					      SYMBOL_NO_START);
		TRY(retrace_frame(&proguard, &catalog, &frame, &is_mapped));
		touch_frame(&frame);
	}
	return NULL;
}
