#include "runtimes/v8/exports.h"

#include "core/text.h"
#include "runtimes/recognition.h"

/* V8 has about 500, and each may be in both tables. */
#define MAX_SYMBOLS 8192

static bool is_wanted(const char *name)
{
	return text_starts_with(name, "v8dbg_") || strcmp(name, V8_MAJOR_VERSION) == 0 ||
	       strcmp(name, V8_MINOR_VERSION) == 0 || strcmp(name, V8_BYTECODE_SIZES) == 0;
}

static struct error *read_table(Elf *elf, uint32_t table, struct v8_exports *exports)
{
	struct symbol_scan scan;

	if (!recognition_start_symbols(&scan, elf, table, V8_MAJOR_VERSION) &&
	    !recognition_start_symbols(&scan, elf, table, "v8dbg_SmiTag"))
		return NULL;
	while (exports->symbols.count < MAX_SYMBOLS && recognition_next_symbol(&scan)) {
		const struct v8_export found = { scan.name, scan.symbol.st_value,
						 scan.symbol.st_size };

		if (is_wanted(found.name))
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
