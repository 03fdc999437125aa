/*
 * The VM is one large piece of assembly with one FDE. Its CIE has a personality routine but no
 * tables for it, the augmentation "zPR", which compilers do not write.
 */
#include "runtimes/luajit/locate.h"

#include <dwarf.h>

#include "core/cursor.h"

#define MIN_VM_SIZE (10 * KIB)
#define MAX_VM_SIZE (40 * KIB)
#define AUGMENTATION "zPR"
#define MAX_TABLE_BYTES (64 * MIB)

/* As the VM's own is written. */
struct fde {
	uint32_t length;
	uint32_t cie_distance;
	int32_t start;
	uint32_t size;
};

/* .eh_frame_hdr as linkers write it. Its entries count from its start. */
struct index_header {
	uint8_t version, frames_encoding, count_encoding, entry_encoding;
	uint32_t frames, count;
};

struct index_entry {
	int32_t start, fde;
};

static bool has_vm_size(uint64_t size)
{
	return size >= MIN_VM_SIZE && size <= MAX_VM_SIZE;
}

static void check_fde(const struct image *image, uint64_t at, uint64_t *address, uint32_t *size)
{
	const size_t augmentation_offset = 2 * sizeof(uint32_t) + 1;
	char letters[sizeof(AUGMENTATION)] = "";
	struct fde fde = { 0 };

	image_read(image, at, &fde, sizeof(fde));
	if (!fde.cie_distance || !has_vm_size(fde.size))
		return;
	image_read(image,
		   at + offsetof(struct fde, cie_distance) - fde.cie_distance + augmentation_offset,
		   letters, sizeof(letters));
	if (memcmp(letters, AUGMENTATION, sizeof(letters)) != 0)
		return;
	*address = at + offsetof(struct fde, start) + fde.start;
	*size = fde.size;
}

/* Only an FDE that is far from the next one is read. */
static void search_index(const struct image *image, uint64_t index, uint64_t *address,
			 uint32_t *size)
{
	struct index_header header = { 0 };
	struct index_entry entries[4096];

	image_read(image, index, &header, sizeof(header));
	if (header.count_encoding != DW_EH_PE_udata4 ||
	    header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	header.count = MIN(header.count, MAX_TABLE_BYTES / sizeof(*entries));
	for (size_t done = 0, count = 2; done + 1 < header.count && count > 1; done += count - 1) {
		count = image_read(image, index + sizeof(header) + done * sizeof(*entries), entries,
				   MIN(header.count - done, ARRAY_SIZE(entries)) *
					   sizeof(*entries)) /
			sizeof(*entries);
		for (size_t i = 1; i < count && !*size; i++) {
			if (has_vm_size((int64_t)entries[i].start - entries[i - 1].start))
				check_fde(image, index + entries[i - 1].fde, address, size);
		}
	}
}

static struct error *search_frames(const struct image *image, const GElf_Shdr *section,
				   uint64_t *address, uint32_t *size)
{
	size_t wanted = MIN(section->sh_size, MAX_TABLE_BYTES);
	OWNED(free) uint8_t *bytes = malloc(wanted + 1);
	struct cursor cursor;

	TRY_ALLOC(bytes);
	cursor = cursor_over(bytes, image_read(image, section->sh_addr, bytes, wanted));
	while (!*size && !cursor.failed) {
		size_t position = cursor.position;
		uint32_t length = cursor_u32(&cursor);

		cursor_skip(&cursor, offsetof(struct fde, size) - sizeof(length));
		if (!length)
			break;
		if (has_vm_size(cursor_u32(&cursor)))
			check_fde(image, section->sh_addr + position, address, size);
		cursor_seek(&cursor, position + sizeof(length) + length);
	}
	return NULL;
}

static bool find_frames(Elf *elf, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, header)
					   ? elf_strptr(elf, names, header->sh_name)
					   : NULL;

		if (name && strcmp(name, ".eh_frame") == 0)
			return true;
	}
	return false;
}

static uint64_t find_index(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME)
			return header.p_vaddr;
	}
	return 0;
}

DEFINE_OWNED(Elf, elf_end)

struct error *locate_vm(const struct image *image, uint64_t *address, uint32_t *size)
{
	/* The image's own handle belongs to another thread. */
	OWNED(elf_end) Elf *elf = image->fd < 0 ? NULL : elf_begin(image->fd, ELF_C_READ, NULL);
	uint64_t index = elf ? find_index(elf) : 0;
	GElf_Shdr frames;

	*size = 0;
	if (index)
		search_index(image, index, address, size);
	else if (elf && find_frames(elf, &frames)) /* a static program has no index */
		return search_frames(image, &frames, address, size);
	return NULL;
}
