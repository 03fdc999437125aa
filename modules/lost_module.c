#include "modules/lost_module.h"

/* The first offset from @offset on at which @segment can be mapped: see p_align in the gABI. */
static uint64_t first_fit(const GElf_Phdr *segment, uint64_t offset)
{
	return offset + (segment->p_vaddr - offset) % MAX(segment->p_align, 1);
}

/* A linker puts each segment at the first offset that fits after the one before. */
bool lost_module_address_of(const struct image *debug_file, uint64_t file_offset, uint64_t *address)
{
	bool is_end_known = true;
	uint64_t end = 0;
	GElf_Phdr segment;

	for (int i = 0; i < IMAGE_MAX_SEGMENTS && gelf_getphdr(debug_file->elf, i, &segment); i++) {
		bool is_code = segment.p_flags & PF_X;
		/* eu-strip leaves the program headers as they were. */
		bool is_original = is_code && segment.p_filesz == segment.p_memsz;
		uint64_t start = is_original ? segment.p_offset : first_fit(&segment, end);

		if (segment.p_type != PT_LOAD)
			continue;
		if (is_code && (is_original || is_end_known) &&
		    file_offset - start < segment.p_memsz) {
			*address = file_offset - start + segment.p_vaddr;
			return true;
		}
		end = start + segment.p_memsz;
		/* Zeroed data takes no room in the file. */
		is_end_known &= !(segment.p_flags & PF_W);
	}
	return false;
}
