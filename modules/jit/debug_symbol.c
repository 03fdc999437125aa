#include "modules/jit/debug_symbol.h"

#include "modules/debugdata.h"
#include "modules/elf_tables.h"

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

static void search_table(struct elf_symbols table, struct debug_symbols *found)
{
	GElf_Sym symbol;

	if (!table.symbols || !memmem(table.names->d_buf, table.names->d_size, DESCRIPTOR_NAME,
				      sizeof(DESCRIPTOR_NAME)))
		return;
	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		const char *name = elf_tables_name(&table, &symbol);

		if (name && symbol.st_shndx != SHN_UNDEF && strcmp(name, DESCRIPTOR_NAME) == 0)
			add(found, symbol.st_value);
	}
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
	search_table(elf_tables_dynsym(&view), found);
	search_table(elf_tables_symtab(&view), found);
	if (may_inflate)
		TRY(debugdata_open(&view, &embedded));
	else
		found->has_unread_table = section_find(&view, ".gnu_debugdata");
	if (embedded)
		search_table(elf_tables_symtab(embedded), found);
	return NULL;
}
