/*
 * names_tool FILE [SYMFS] names the hexadecimal addresses on its input as a reader would. For each
 * it prints a line of fields between tabs: the function, its start, and then each level's inlined
 * function and FILE:LINE.
 */
#include <inttypes.h>

#include "symbols/namer.h"

static void print_note(struct notes *notes, const char *text)
{
	fprintf(stderr, "%s\n", text);
}

static void print_frame(const struct frame *frame, uint64_t address)
{
	const struct symbol *symbol = frame->symbol;

	printf("%s\t%" PRIx64, symbol && symbol->name ? symbol->name : "",
	       symbol ? address - (frame->offset - symbol->start) : 0);
	for (uint32_t i = 0; i < frame->line_count; i++) {
		const struct source_line *line = &frame->lines[i];

		printf("\t%s\t%s:%u", line->inlined ? line->inlined->name : "",
		       line->file ? line->file : "??", line->line);
	}
	putchar('\n');
}

static struct error *name_all(const char *path, const char *symfs)
{
	struct notes notes = { print_note };
	const struct search_paths search = { symfs, &notes, .may_download = true };
	OWNED(store_free) struct store *store = store_new(&search);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(namer_deinit) struct namer namer = { &catalog, store, .notes = &notes };
	OWNED(image_release) struct image *image = NULL;
	const struct module *module;
	char line[32];

	TRY(image_open(path, &image));
	module = catalog_module(&catalog, path, &image->build_id);
	TRY_ALLOC(store && module);
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t address = strtoull(line, NULL, 16);
		struct frame frame = { .module = module };

		if (image_offset_of(image, address, &frame.offset)) {
			TRY(namer_name(&namer, &frame));
			TRY(namer_add_lines(&namer, &frame));
		}
		print_frame(&frame, address);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	OWNED(error_free) struct error *error = argc > 1 ? name_all(argv[1], argv[2]) : NULL;

	if (error)
		fprintf(stderr, "%s\n", error->message);
	return argc < 2 || error;
}
