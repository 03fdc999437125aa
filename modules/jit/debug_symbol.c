#include "modules/jit/debug_symbol.h"

#include "modules/debugdata.h"
#include "modules/symbol_table.h"

#define DESCRIPTOR_NAME "__jit_debug_descriptor"

static void add(struct debug_symbols *found, uint64_t address)
{
	for (uint32_t i = 0; i < found->count; i++) {
		if (found->addresses[i] == address)
			return;
	}
	if (found->count < DEBUG_SYMBOLS_MAX)
		found->addresses[found->count++] = address;
}

static struct error *search_table(const struct image *image, struct elf_symbol_places places,
				  struct debug_symbols *found)
{
	CLEANUP(vector_deinit) symbol_values addresses = { 0 };

	TRY(symbol_table_search(&(struct symbol_table){ image, places }, DESCRIPTOR_NAME,
				&addresses));
	vector_for_each(address, &addresses)
		add(found, *address);
	return NULL;
}

static void view_deinit(struct image *view)
{
	image_free_part(view, IMAGE_DEBUGDATA);
	elf_end(view->elf);
}

struct error *debug_symbols_find(const struct image *image, bool may_inflate,
				 struct debug_symbols *found)
{
	/* The image's libelf handle and parts are another thread's, so this has its own. */
	CLEANUP(view_deinit)
	struct image view = { .path = image->path,
			      .file_size = image->file_size,
			      .fd = image->fd,
			      .memory = image->memory,
			      .check = image->check,
			      .elf = image_begin_elf(image) };
	struct image *embedded = NULL;

	*found = (struct debug_symbols){ 0 };
	if (!view.elf)
		return NULL;
	view.segments = image->segments;
	TRY(search_table(&view, elf_tables_locate_dynsym(&view), found));
	TRY(search_table(&view, elf_tables_locate_symtab(&view), found));
	if (may_inflate)
		TRY(debugdata_open(&view, &embedded));
	else
		found->has_unread_table = section_find(&view, ".gnu_debugdata");
	if (embedded)
		TRY(search_table(embedded, elf_tables_locate_symtab(embedded), found));
	return NULL;
}
