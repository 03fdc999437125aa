#include "runtimes/php/exports.h"

#include "runtimes/recognition.h"

static const char *const names[PHP_EXPORT_COUNT] = {
	[PHP_EXPORT_LOOP] = "execute_ex",
	[PHP_EXPORT_GLOBALS] = "executor_globals",
	[PHP_EXPORT_GLOBALS_OFFSET] = "executor_globals_offset",
	[PHP_EXPORT_FRAMELESS] = "zend_flf_functions",
	[PHP_EXPORT_EXECUTE] = "zend_execute",
	[PHP_EXPORT_CALL] = "zend_call_function",
	[PHP_EXPORT_RESUME] = "zend_generator_resume",
};

static void find_tls_slot(Elf *elf, struct php_exports *exports)
{
	for (struct relocation_scan scan = { elf }; recognition_next_relocation(&scan);) {
		const uint32_t type = GELF_R_TYPE(scan.relocation.r_info);

		if (!GELF_R_SYM(scan.relocation.r_info) &&
		    (type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL)) {
			exports->tls_slot = scan.relocation.r_offset;
			exports->tls_variable = scan.relocation.r_addend;
		}
	}
}

bool php_exports_find(Elf *elf, struct php_exports *exports)
{
	enum php_export globals;

	*exports = (struct php_exports){ 0 };
	recognition_find_symbols(elf, SHT_DYNSYM, names[PHP_EXPORT_LOOP], names, PHP_EXPORT_COUNT,
				 exports->symbols);
	globals = exports->symbols[PHP_EXPORT_GLOBALS].st_value ? PHP_EXPORT_GLOBALS
								: PHP_EXPORT_GLOBALS_OFFSET;
	if (!exports->symbols[globals].st_value || !exports->symbols[PHP_EXPORT_LOOP].st_value)
		return false;
	exports->globals_pointer = recognition_find_pointer(elf, names[globals]);
	find_tls_slot(elf, exports);
	return true;
}
