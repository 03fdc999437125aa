#include "modules/vdso.h"

#include <errno.h>
#include <sys/auxv.h>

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
