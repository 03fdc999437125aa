/*
 * Prints the functions of an object as a JIT compiler would announce it: the start, the size and
 * the name of each, the start of its FDE, and its first line.
 *
 *   object_tool FILE
 */
#include <inttypes.h>

#include "modules/jit/debug_object.h"
#include "symbols/dwarf/debug_info.h"

static struct error *print_functions(const char *path)
{
	OWNED(debug_object_free) struct debug_object *object = NULL;
	OWNED(image_release) struct image *file = NULL;
	uint8_t *bytes;

	TRY(image_open(path, &file));
	TRY_ALLOC(bytes = malloc(file->file_size));
	TRY(debug_object_parse(bytes, image_read_file(file, 0, bytes, file->file_size), true,
			       &object));
	vector_for_each(function, &object->functions) {
		const struct jit_code *code = &function->code;
		const struct object_fde *fde = object_cfi_find(&object->cfi, code->start);
		struct places places = { 0 };

		if (object->dwarf)
			TRY(debug_info_find(object->dwarf, code->start, &places));
		printf("%" PRIx64 " %" PRIu64 " %s %" PRIx64 " %u\n", code->start, code->size,
		       code->name ?: "-", fde ? fde->start : 0, places.items[0].line);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	OWNED(error_free) struct error *error = print_functions(argv[1]);

	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error ? 1 : 0;
}
