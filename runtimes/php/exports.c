#include "runtimes/php/exports.h"

#include <string.h>

static const char *const names[PHP_EXPORT_COUNT] = {
	[PHP_EXPORT_LOOP] = "execute_ex",
	[PHP_EXPORT_GLOBALS] = "executor_globals",
	[PHP_EXPORT_GLOBALS_OFFSET] = "executor_globals_offset",
	[PHP_EXPORT_FRAMELESS] = "zend_flf_functions",
	[PHP_EXPORT_EXECUTE] = "zend_execute",
	[PHP_EXPORT_CALL] = "zend_call_function",
	[PHP_EXPORT_RESUME] = "zend_generator_resume",
};

/* Gives the index of the symbol for the globals, or 0. */
static size_t read_symbols(Elf *elf, Elf_Scn *table, size_t names_index,
			   struct php_exports *exports)
{
	const Elf_Data *strings = elf_getdata(elf_getscn(elf, names_index), NULL);
	const char *wanted = names[PHP_EXPORT_GLOBALS];
	size_t globals_index = 0;
	Elf_Data *symbols;
	GElf_Sym symbol;

	if (!strings || !strings->d_buf ||
	    !memmem(strings->d_buf, strings->d_size, wanted, strlen(wanted)))
		return 0;
	symbols = elf_getdata(table, NULL);
	for (int index = 1; gelf_getsym(symbols, index, &symbol); index++) {
		const char *name = elf_strptr(elf, names_index, symbol.st_name);
		size_t which = 0;

		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		while (which < PHP_EXPORT_COUNT && strcmp(name, names[which]) != 0)
			which++;
		if (which < PHP_EXPORT_COUNT)
			exports->symbols[which] = symbol;
		if (which == PHP_EXPORT_GLOBALS || which == PHP_EXPORT_GLOBALS_OFFSET)
			globals_index = index;
	}
	return globals_index;
}

static void read_relocations(Elf_Data *table, size_t globals_index, struct php_exports *exports)
{
	GElf_Rela entry;

	for (int i = 0; gelf_getrela(table, i, &entry); i++) {
		const uint32_t type = GELF_R_TYPE(entry.r_info), symbol = GELF_R_SYM(entry.r_info);

		if (symbol == globals_index &&
		    (type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT))
			exports->globals_pointer = entry.r_offset;
		if (!symbol && (type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL)) {
			exports->tls_slot = entry.r_offset;
			exports->tls_variable = entry.r_addend;
		}
	}
}

bool php_exports_find(Elf *elf, struct php_exports *exports)
{
	size_t globals_index = 0;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	*exports = (struct php_exports){ 0 };
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM) {
			globals_index = read_symbols(elf, section, header.sh_link, exports);
			break;
		}
	}
	if (!globals_index || !exports->symbols[PHP_EXPORT_LOOP].st_value)
		return false;
	for (section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_relocations(elf_getdata(section, NULL), globals_index, exports);
	}
	return true;
}
