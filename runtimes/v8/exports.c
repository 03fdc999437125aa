#include "runtimes/v8/exports.h"

#include "core/text.h"

/* V8 has about 500, and each may be in both tables. */
#define MAX_SYMBOLS 8192

/* A file has V8 if it defines one of these. */
static const char *const marks[] = { V8_MAJOR_VERSION, "v8dbg_SmiTag" };

static bool is_wanted(const char *name)
{
	return text_starts_with(name, "v8dbg_") || strcmp(name, V8_MAJOR_VERSION) == 0 ||
	       strcmp(name, V8_MINOR_VERSION) == 0 || strcmp(name, V8_BYTECODE_SIZES) == 0;
}

static bool has_mark(const Elf_Data *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (memmem(names->d_buf, names->d_size, marks[i], strlen(marks[i]) + 1))
			return true;
	}
	return false;
}

static struct error *read_table(Elf *elf, uint32_t type, struct v8_exports *exports)
{
	Elf_Data *names, *symbols;
	Elf_Scn *table = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	do
		table = elf_nextscn(elf, table);
	while (table && !(gelf_getshdr(table, &header) && header.sh_type == type));
	names = table ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	if (!names || !names->d_buf || !has_mark(names))
		return NULL;
	symbols = elf_getdata(table, NULL);
	for (int i = 0; exports->symbols.count < MAX_SYMBOLS && gelf_getsym(symbols, i, &symbol);
	     i++) {
		const struct v8_export found = { elf_strptr(elf, header.sh_link, symbol.st_name),
						 symbol.st_value, symbol.st_size };

		if (found.name && symbol.st_shndx != SHN_UNDEF && is_wanted(found.name))
			TRY_ALLOC(vector_push(&exports->symbols, found));
	}
	return NULL;
}

struct error *v8_exports_find(const struct image *image, Elf *elf, struct v8_exports *exports)
{
	exports->image = image;
	TRY(read_table(elf, SHT_DYNSYM, exports));
	/* From Node.js 24, some are no longer exported. */
	if (exports->symbols.count && (!v8_exports_symbol(exports, V8_BYTECODE_SIZES) ||
				       !v8_exports_symbol(exports, "v8dbg_SmiTag")))
		TRY(read_table(elf, SHT_SYMTAB, exports));
	return NULL;
}

void v8_exports_deinit(struct v8_exports *exports)
{
	vector_deinit(&exports->symbols);
}

const struct v8_export *v8_exports_symbol(const struct v8_exports *exports, const char *name)
{
	const bool is_start = text_ends_with(name, "__");

	vector_for_each(symbol, &exports->symbols) {
		if (is_start ? text_starts_with(symbol->name, name)
			     : strcmp(symbol->name, name) == 0)
			return symbol;
	}
	return NULL;
}

bool v8_exports_integer(const struct v8_exports *exports, const char *name, int32_t *value)
{
	const struct v8_export *symbol = v8_exports_symbol(exports, name);

	if (!symbol)
		return false;
	/* A zero is in .bss, which the file does not have. */
	*value = 0;
	image_read(exports->image, symbol->address, value, sizeof(*value));
	return true;
}
