#include "runtimes/python/exports.h"

#include <string.h>

static const char *const names[EXPORT_COUNT] = {
	[EXPORT_ANY_VERSION] = "PyEval_EvalFrameEx",
	[EXPORT_SINCE_3_9] = "PyCMethod_New",
	[EXPORT_SINCE_3_10] = "Py_NewRef",
	[EXPORT_VERSION] = "Py_Version",
	[EXPORT_RUNTIME] = "_PyRuntime",
	[EXPORT_CODE_TYPE] = "PyCode_Type",
	[EXPORT_LOOP] = "_PyEval_EvalFrameDefault",
};

static uint64_t find_runtime_section(Elf *elf)
{
	GElf_Shdr header;
	size_t strings;

	if (elf_getshdrstrndx(elf, &strings))
		return 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, strings, header.sh_name)
					   : NULL;

		if (name && strcmp(name, ".PyRuntime") == 0)
			return header.sh_addr;
	}
	return 0;
}

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, uint32_t type, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	}
	return section;
}

/* Gives the index of _PyRuntime in the table of that @type, or 0. */
static size_t read_symbols(Elf *elf, uint32_t type, struct python_exports *exports)
{
	const char *wanted = names[EXPORT_ANY_VERSION];
	GElf_Shdr header;
	Elf_Scn *table = next_section(elf, NULL, type, &header);
	Elf_Data *strings = table ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	size_t runtime_index = 0;
	Elf_Data *symbols;
	GElf_Sym symbol;

	if (!strings || !strings->d_buf ||
	    (!exports->runtime_section &&
	     !memmem(strings->d_buf, strings->d_size, wanted, strlen(wanted))))
		return 0;
	symbols = elf_getdata(table, NULL);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		for (int j = 0; name && symbol.st_shndx != SHN_UNDEF && j < EXPORT_COUNT; j++) {
			if (strcmp(name, names[j]) != 0)
				continue;
			exports->symbols[j] = symbol;
			runtime_index = j == EXPORT_RUNTIME ? (size_t)i : runtime_index;
		}
	}
	return runtime_index;
}

static uint64_t find_pointer(Elf *elf, size_t symbol_index)
{
	GElf_Rela relocation;
	GElf_Shdr header;

	for (Elf_Scn *table = NULL; (table = next_section(elf, table, SHT_RELA, &header));) {
		Elf_Data *entries = header.sh_flags & SHF_ALLOC ? elf_getdata(table, NULL) : NULL;

		for (int i = 0; gelf_getrela(entries, i, &relocation); i++) {
			uint32_t type = GELF_R_TYPE(relocation.r_info);

			if (GELF_R_SYM(relocation.r_info) == symbol_index &&
			    (type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT))
				return relocation.r_offset;
		}
	}
	return 0;
}

bool python_exports_find(Elf *elf, struct python_exports *exports)
{
	size_t runtime_index;

	*exports = (struct python_exports){ .runtime_section = find_runtime_section(elf) };
	runtime_index = read_symbols(elf, SHT_DYNSYM, exports);
	if (runtime_index)
		exports->runtime_pointer = find_pointer(elf, runtime_index);
	/* A program that embeds the interpreter need not export it. */
	if (exports->runtime_section && !exports->symbols[EXPORT_LOOP].st_value)
		read_symbols(elf, SHT_SYMTAB, exports);
	return exports->runtime_section || exports->symbols[EXPORT_ANY_VERSION].st_value;
}
