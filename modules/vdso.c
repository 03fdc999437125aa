#include "modules/vdso.h"

#include <errno.h>
#include <sys/auxv.h>

#include "core/text.h"
#include "modules/elf_tables.h"
#include "modules/process_memory.h"

#define MAX_VDSO_SIZE MIB

struct error *vdso_open(struct image **image)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size;
	void *copy;

	if (!header)
		return error_new(ENOENT, "the kernel gave dwprof no vdso");
	/* The whole file is mapped, and its section headers come last. */
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	copy = malloc(size);
	TRY_ALLOC(copy);
	return image_from_memory(memcpy(copy, header, size), size, MODULE_VDSO, image);
}

/* The process may have called exec since, and have something else there. */
static bool is_vdso(const struct image *image)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	char name[sizeof("linux-gate.so.1")] = "";

	image_read(image, elf_tables_tag(dynamic, DT_STRTAB) + elf_tables_tag(dynamic, DT_SONAME),
		   name, sizeof(name) - 1);
	return arch_is_32_bit(image->arch) && text_starts_with(name, "linux-");
}

struct error *vdso_open_32_bit(const struct event *event, struct image **image)
{
	const struct mapping_event *mapping = &event->mapping;
	size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_SIZE);
	OWNED(image_release) struct image *found = NULL;
	OWNED(error_free) struct error *error = NULL;
	OWNED(free) void *copy = malloc(MAX(size, 1));

	TRY_ALLOC(copy);
	if (process_memory_read(event->tid, mapping->start, copy, size) == size)
		error = image_from_memory(TAKE(copy), size, MODULE_VDSO, &found);
	if (error && error->code == ENOMEM)
		return TAKE(error);
	if (!found || !is_vdso(found))
		return error_new(ESRCH, "cannot read the vdso of 32-bit process %u", event->pid);
	*image = TAKE(found);
	return NULL;
}
