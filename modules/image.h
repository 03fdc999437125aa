/*
 * This folder knows code and where it is mapped. Its main type is the image: an ELF file, opened.
 *
 * A recording names a file as a module, by its path and build id. The store (store.h) turns that
 * into an image: it opens the file behind a live mapping (mapped_file.h), or searches for the same
 * build (search.h). A space (space.h) holds a process's mappings, and so leads from an address in
 * the process to an image and an offset. Generated code has no image; jit/jit.h describes it.
 *
 * What is worked out from an image is a part of it, made on first use: its named functions
 * (symtab.h), its functions' bounds (ranges.h), its debug file, and the caches of other folders.
 *
 * The file is read and never mapped: a target can truncate it, and a mapping would raise SIGBUS.
 * Any thread may hold a reference and read the fields above @elf. The rest belongs to the one
 * thread that unwinds and names, because libelf and libdw are not thread-safe.
 *
 * An "address" here is one in the file's own layout, as its symbols and CFI count them.
 */
#pragma once

#include <gelf.h>
#include <pthread.h>
#include <stdatomic.h>

#include "core/arch.h"
#include "core/build_id.h"
#include "core/error.h"
#include "core/vector.h"

/* Every look-up goes through them. Linkers make fewer than ten. */
#define IMAGE_MAX_SEGMENTS 1024

struct image_segment {
	uint64_t address;
	uint64_t file_offset;
	uint64_t size;		/* in the file */
	uint64_t writable_size; /* in memory, and so with .bss; 0 if it is read-only */
	bool is_code;
};

/* Where to look for files that no process has handed over. */
struct search_paths {
	const char *symfs; /* a folder that stands in for the root, or NULL */
	struct notes *notes;
	bool may_download;  /* from debuginfod; never while recording, which it would stall */
	bool names_as_perf; /* of a function's names take the one that perf shows */
	struct search_cache *cache; /* the store sets it */
};

/* What is worked out from an image on first use, and freed with it. */
enum image_part_kind {
	IMAGE_DEBUG_FILE,
	IMAGE_DEBUGDATA,
	IMAGE_EH_FRAME,
	IMAGE_RANGES,
	IMAGE_PCLNTAB,
	IMAGE_SYMTAB,
	IMAGE_VARIABLES,
	IMAGE_DEBUG_INFO,
	IMAGE_ICF,
	IMAGE_CODE_CACHE,
	IMAGE_RULES,
	IMAGE_RUNTIMES, /* any thread may make it, under its lock */
	IMAGE_PART_COUNT,
};

struct image {
	atomic_uint references;
	pthread_mutex_t runtimes_lock; /* of the part IMAGE_RUNTIMES */
	char *path;
	const struct search_paths *search; /* for its debug files, or NULL */
	int root; /* of the container that it came from, for its debug files; or -1 */
	enum arch arch;
	struct build_id build_id;
	uint64_t file_size;
	uint64_t entry; /* the address at which a program starts, or 0 */
	VECTOR(struct image_segment) segments;
	int fd;		 /* -1 if the file is in memory... */
	uint8_t *memory; /* ...here */
	struct image_check *check;
	bool is_debug_file_alone; /* it stands for a module that is gone, and has no segments */

	Elf *elf;
	struct image_part {
		void *data; /* NULL until it is made */
		void (*deinit)(void *data);
	} parts[IMAGE_PART_COUNT];
	bool has_sought_debug_info, has_debug_info; /* in this very file */
	bool has_sought_names, has_names;	    /* there too, beyond the dynamic symbols */
};

/* These own @fd or @memory, even if they fail. The code is ENOEXEC for a file that is not ELF. */
MUST_CHECK struct error *image_from_fd(int fd, const char *path, struct image **image);
MUST_CHECK struct error *image_from_memory(void *memory, size_t size, const char *path,
					   struct image **image);

/* Opens @path if it is a regular file. */
MUST_CHECK struct error *image_open(const char *path, struct image **image);

/*
 * Whether the file has been overwritten in place since it was opened. The functions here then read
 * nothing from it. Whoever reads through libelf must ask afterwards.
 */
bool image_has_changed(const struct image *image);

/* Both accept NULL. */
struct image *image_hold(struct image *image);
void image_release(struct image *image);
DEFINE_OWNED(struct image, image_release)

/* How to make one kind of part. */
struct image_part_type {
	enum image_part_kind kind;
	size_t size;
	struct error *(*load)(void *part, struct image *image); /* @part starts as zeros */
	void (*deinit)(void *part);
};

/* The part, which is all zeros if the image did not have it yet; or NULL without memory. */
void *image_part(struct image *image, const struct image_part_type *type);

/* Sets the pointer at @result to the part, and loads a new one. Without memory, none is kept. */
MUST_CHECK struct error *image_load_part(struct image *image, const struct image_part_type *type,
					 void *result);

/* The same for a part that is a pointer to another image, such as the debug file, or is NULL. */
MUST_CHECK struct error *image_load_link(struct image *image, enum image_part_kind kind,
					 struct error *(*find)(void *link, struct image *image),
					 struct image **linked);
void image_free_part(struct image *image, enum image_part_kind kind);

/* These go by the program headers. The first also works for a debug file that stands alone. */
bool image_address_of(const struct image *image, uint64_t file_offset, uint64_t *address);
bool image_offset_of(const struct image *image, uint64_t address, uint64_t *file_offset);

/* The segment that holds @address, or NULL. */
const struct image_segment *image_segment_at(const struct image *image, uint64_t address);

/* Copies bytes up to the end of their segment, and returns how many. */
size_t image_read(const struct image *image, uint64_t address, void *to, size_t size);

/* The same by the offset in the file, up to its end. */
size_t image_read_file(const struct image *image, uint64_t offset, void *to, size_t size);

/* Finds the first program header of that type. */
bool image_program_header(const struct image *image, uint32_t type, GElf_Phdr *header);

/* Where to say what is wrong with the file, or NULL. */
static inline struct notes *image_notes(const struct image *image)
{
	return image->search ? image->search->notes : NULL;
}

/* Another libelf handle, for a thread that does not own @image->elf; or NULL. */
Elf *image_begin_elf(const struct image *image);
DEFINE_OWNED(Elf, elf_end)
