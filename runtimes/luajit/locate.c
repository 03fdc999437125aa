/*
 * The VM is one large piece of assembly with one FDE. Its CIE has a personality routine but no
 * tables for it, the augmentation "zPR", which compilers do not write.
 */
#include "runtimes/luajit/locate.h"

#include "modules/frame_table.h"
#include "runtimes/recognition.h"

#define MIN_VM_SIZE (10 * KIB)
#define MAX_VM_SIZE (40 * KIB)
#define AUGMENTATION "zPR"
#define MAX_TABLE_BYTES (64 * MIB)
#define ENTRIES_AT_ONCE 2048

/* The start of an FDE, in the encoding that the VM's has. */
struct vm_fde {
	uint32_t length;
	uint32_t cie_distance;
	int32_t start;
	uint32_t size;
};

/* The start of .eh_frame_hdr, and its entries, whose addresses count from that start. */
struct index_header {
	uint8_t version_and_encodings[4];
	int32_t table;
	uint32_t count;
};

struct index_entry {
	int32_t function;
	int32_t fde;
};

static bool has_vm_size(uint64_t size)
{
	return size >= MIN_VM_SIZE && size <= MAX_VM_SIZE;
}

static void check_fde(const struct image *image, uint64_t at, uint64_t *address, uint32_t *size)
{
	const size_t augmentation_offset = 2 * sizeof(uint32_t) + 1;
	char letters[sizeof(AUGMENTATION)] = "";
	struct vm_fde fde = { 0 };

	image_read(image, at, &fde, sizeof(fde));
	if (!fde.cie_distance || !has_vm_size(fde.size))
		return;
	image_read(image,
		   at + offsetof(struct vm_fde, cie_distance) - fde.cie_distance +
			   augmentation_offset,
		   letters, sizeof(letters));
	if (memcmp(letters, AUGMENTATION, sizeof(letters)) != 0)
		return;
	*address = at + offsetof(struct vm_fde, start) + fde.start;
	*size = fde.size;
}

/* Every mapped file comes here, so only an FDE whose function is far from the next one is read. */
static void search_index(const struct image *image, const GElf_Phdr *header, uint64_t *address,
			 uint32_t *size)
{
	struct index_entry entries[ENTRIES_AT_ONCE];
	struct index_header start = { 0 };
	/* To count the entries takes only the header's bytes. */
	const struct section index = { (uint8_t *)&start, MIN(header->p_filesz, MAX_TABLE_BYTES) };
	size_t count, got;

	image_read(image, header->p_vaddr, &start, sizeof(start));
	count = frame_index_count(&index);
	for (size_t first = 0; first + 1 < count && !*size; first += got - 1) {
		got = image_read(image, header->p_vaddr + sizeof(start) + first * sizeof(*entries),
				 entries, MIN(count - first, ENTRIES_AT_ONCE) * sizeof(*entries)) /
		      sizeof(*entries);
		if (got < 2)
			return;
		for (size_t i = 1; i < got && !*size; i++) {
			if (has_vm_size((int64_t)entries[i].function - entries[i - 1].function))
				check_fde(image, header->p_vaddr + entries[i - 1].fde, address,
					  size);
		}
	}
}

static struct error *search_frames(const struct image *image, const GElf_Shdr *header,
				   uint64_t *address, uint32_t *size)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	struct frame_table table = { &section, arch_is_32_bit(image->arch), .is_eh_frame = true };
	struct fde fde;

	TRY(section_read_at(image, header->sh_addr, MIN(header->sh_size, MAX_TABLE_BYTES),
			    &section));
	for (uint64_t offset = 0;
	     !*size && frame_table_read(&table, &offset, &fde) != FRAME_TABLE_END;) {
		if (has_vm_size(fde.size) && strcmp(table.cie.augmentation, AUGMENTATION) == 0) {
			*address = fde.start;
			*size = fde.size;
		}
	}
	return NULL;
}

struct error *locate_vm(const struct image *image, Elf *elf, uint64_t *address, uint32_t *size)
{
	GElf_Phdr header;
	GElf_Shdr frames;

	*size = 0;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME) {
			search_index(image, &header, address, size);
			return NULL;
		}
	}
	/* A static program has no index. */
	if (recognition_find_section(elf, ".eh_frame", &frames))
		return search_frames(image, &frames, address, size);
	return NULL;
}
