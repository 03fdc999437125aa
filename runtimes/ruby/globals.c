#include "runtimes/ruby/globals.h"

#include "runtimes/recognition.h"
#include "runtimes/ruby/references.h"

/* Beyond the operators, a few hundred IDs are given out when Ruby is built. */
#define MAX_PREDEFINED_IDS 1024

/* How ruby_global_symbols begins. In the file it has only its first member. */
struct global_symbols {
	uint64_t last_id;
	uint64_t table;
	uint64_t names;
};

static const char *const names[RUBY_EXPORT_COUNT] = {
	[RUBY_EXPORT_ID_TO_STRING] = "rb_id2str",
	[RUBY_EXPORT_AT_EXIT] = "ruby_vm_at_exit",
	[RUBY_EXPORT_API_VERSION] = "ruby_api_version",
	[RUBY_EXPORT_PATCH_LEVEL] = "ruby_patchlevel",
	[RUBY_EXPORT_ENGINE] = "ruby_engine",
	[RUBY_EXPORT_VM] = "ruby_current_vm_ptr",
};

bool ruby_globals_find_exports(Elf *elf, struct ruby_exports *exports)
{
	*exports = (struct ruby_exports){ 0 };
	recognition_find_symbols(elf, SHT_DYNSYM, names[RUBY_EXPORT_API_VERSION], names,
				 RUBY_EXPORT_COUNT, exports->symbols);
	return exports->symbols[RUBY_EXPORT_API_VERSION].st_value &&
	       exports->symbols[RUBY_EXPORT_ID_TO_STRING].st_value;
}

/* Whether @address is in the part of a segment that the file does not hold. */
static bool is_in_bss(Elf *elf, uint64_t address)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_memsz)
			return address - header.p_vaddr >= header.p_filesz;
	}
	return false;
}

/* What a slot of the GOT points to. Linkers put that in the slot, or in its relocation. */
static uint64_t read_slot(const struct image *image, Elf *elf, uint64_t slot)
{
	uint64_t address = 0;

	if (!image_read(image, slot, &address, sizeof(address)) || address)
		return address;
	for (struct relocation_scan scan = { elf }; recognition_next_relocation(&scan);) {
		if (scan.relocation.r_offset == slot && !GELF_R_SYM(scan.relocation.r_info))
			return scan.relocation.r_addend;
	}
	return 0;
}

/* ruby_vm_at_exit() adds to a list in the VM, and uses no other variable. */
uint64_t ruby_globals_find_vm(const struct image *image, Elf *elf,
			      const struct ruby_exports *exports)
{
	const GElf_Sym *function = &exports->symbols[RUBY_EXPORT_AT_EXIT];
	struct ruby_references references = { 0 };

	if (exports->symbols[RUBY_EXPORT_VM].st_value || !function->st_value)
		return exports->symbols[RUBY_EXPORT_VM].st_value;
	ruby_references_add(&references, image, function->st_value, function->st_size);
	for (size_t i = 0; i < references.data.count; i++) {
		uint64_t address = references.data.items[i];

		if (!is_in_bss(elf, address))
			address = read_slot(image, elf, address);
		if (is_in_bss(elf, address))
			return address;
	}
	return 0;
}

static bool is_global_symbols(const struct image *image, uint64_t address,
			      uint32_t last_operator_id)
{
	struct global_symbols found;

	return image_read(image, address, &found, sizeof(found)) == sizeof(found) &&
	       found.last_id - last_operator_id < MAX_PREDEFINED_IDS && !found.table &&
	       !found.names;
}

/* rb_id2str() reads it, or else a function that is a call or two away. */
uint64_t ruby_globals_find_names(const struct image *image, const struct ruby_exports *exports,
				 uint32_t last_operator_id)
{
	const GElf_Sym *function = &exports->symbols[RUBY_EXPORT_ID_TO_STRING];
	struct ruby_references references = { 0 };

	ruby_references_add(&references, image, function->st_value, function->st_size);
	for (size_t next = 0;; next++) {
		for (size_t i = 0; i < references.data.count; i++) {
			if (is_global_symbols(image, references.data.items[i], last_operator_id))
				return references.data.items[i] +
				       offsetof(struct global_symbols, names);
		}
		if (next == references.callees.count)
			return 0;
		references.data.count = 0;
		ruby_references_add(&references, image, references.callees.items[next], 0);
	}
}
