#include "modules/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>

#include "core/hash.h"
#include "modules/file.h"

/* Bounds the time that one file without a build id can take. */
#define MAX_HASHED_BYTES (256 * MIB)

/* A file that is touched more often is taken to have changed, and is not hashed again. */
#define MAX_REHASHES 16

/* Any thread that reads the file keeps this up to date. */
struct image_check {
	_Atomic uint64_t intact_ctime_ns;  /* the last with which the file held the image's build */
	_Atomic uint64_t changed_ctime_ns; /* and the last with which it did not */
	atomic_uint rehashes;
};

static uint64_t ctime_ns(const struct stat *status)
{
	return status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec;
}

static size_t read_unchecked(const struct image *image, uint64_t offset, void *to, size_t size)
{
	if (offset >= image->file_size)
		return 0;
	size = MIN(size, image->file_size - offset);
	if (!image->memory)
		return file_read_at(image->fd, offset, to, size);
	memcpy(to, image->memory + offset, size);
	return size;
}

size_t image_read_file(const struct image *image, uint64_t offset, void *to, size_t size)
{
	size_t got = read_unchecked(image, offset, to, size);

	return image_has_changed(image) ? 0 : got;
}

static struct build_id hash_contents(const struct image *image)
{
	uint64_t hash = image->file_size;
	uint8_t block[64 * KIB];
	struct build_id id;
	size_t got;

	for (uint64_t offset = 0; offset < MAX_HASHED_BYTES; offset += got) {
		got = read_unchecked(image, offset, block, sizeof(block));
		if (!got)
			break;
		hash = XXH3_64bits_withSeed(block, got, hash);
	}
	id = build_id_from(&hash, sizeof(hash));
	id.is_hash = true;
	return id;
}

static struct build_id read_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	return size > 0 ? build_id_from(bytes, size) : (struct build_id){ 0 };
}

static enum arch arch_of(const GElf_Ehdr *header)
{
	bool is_64_bit = header->e_ident[EI_CLASS] == ELFCLASS64;

	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return ARCH_UNKNOWN;
	switch (header->e_machine) {
	case EM_X86_64:
		return is_64_bit ? ARCH_X86_64 : ARCH_UNKNOWN;
	case EM_AARCH64:
		return is_64_bit ? ARCH_ARM64 : ARCH_UNKNOWN;
	case EM_386:
		return ARCH_X86;
	case EM_ARM:
		return ARCH_ARM;
	default:
		return ARCH_UNKNOWN;
	}
}

static struct error *read_segments(struct image *image)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
		struct image_segment segment = {
			.address = header.p_vaddr,
			.file_offset = header.p_offset,
			.size = header.p_filesz,
			.writable_size = header.p_flags & PF_W ? header.p_memsz : 0,
			.is_code = header.p_flags & PF_X,
		};

		if (header.p_type == PT_LOAD)
			TRY_ALLOC(vector_push(&image->segments, segment));
		if (image->segments.count > IMAGE_MAX_SEGMENTS)
			return error_new(ENOEXEC, "%s has more than %d segments", image->path,
					 IMAGE_MAX_SEGMENTS);
	}
	return NULL;
}

Elf *image_begin_elf(const struct image *image)
{
	return image->memory ? elf_memory((char *)image->memory, image->file_size)
			     : elf_begin(image->fd, ELF_C_READ, NULL);
}

/* Completes an image that has its descriptor or its memory. */
static struct error *load(struct image *image, const char *path)
{
	GElf_Ehdr header;

	image->path = strdup(path);
	TRY_ALLOC(image->path);
	elf_version(EV_CURRENT);
	errno = 0;
	image->elf = image_begin_elf(image);
	TRY_ALLOC_IN_LIBRARY(image->elf);
	if (!image->elf || !gelf_getehdr(image->elf, &header))
		return error_new(ENOEXEC, "%s is not an ELF file", path);
	image->arch = arch_of(&header);
	image->entry = header.e_entry;
	/* libelf reads each table of headers when it is first asked for one of them. */
	TRY_ALLOC_IN_LIBRARY(gelf_getphdr(image->elf, 0, &(GElf_Phdr){ 0 }));
	TRY_ALLOC_IN_LIBRARY(gelf_getshdr(elf_getscn(image->elf, 1), &(GElf_Shdr){ 0 }));
	image->build_id = read_build_id(image->elf);
	TRY_ALLOC_IN_LIBRARY(image->build_id.size);
	if (!image->build_id.size)
		image->build_id = hash_contents(image);
	return read_segments(image);
}

static struct error *create(int fd, void *memory, uint64_t size, const char *path,
			    struct image **result)
{
	OWNED(image_release) struct image *image = malloc(sizeof(*image));
	struct stat status;

	if (!image) {
		close_cleanup(&fd);
		free(memory);
		return error_no_memory();
	}
	*image = (struct image){ .references = 1,
				 .runtimes_lock = PTHREAD_MUTEX_INITIALIZER,
				 .root = -1,
				 .fd = fd,
				 .memory = memory,
				 .file_size = size };
	image->check = calloc(1, sizeof(*image->check));
	TRY_ALLOC(image->check);
	if (fd >= 0 && fstat(fd, &status) == 0)
		image->check->intact_ctime_ns = ctime_ns(&status);
	TRY(load(image, path));
	*result = TAKE(image);
	return NULL;
}

struct error *image_from_fd(int fd, const char *path, struct image **image)
{
	off_t size = lseek(fd, 0, SEEK_END);

	return create(fd, NULL, MAX(size, 0), path, image);
}

struct error *image_from_memory(void *memory, size_t size, const char *path, struct image **image)
{
	return create(-1, memory, size, path, image);
}

struct error *image_open(const char *path, struct image **image)
{
	int fd = file_open(path);

	if (fd < 0)
		return error_system(errno, "cannot open %s", path);
	return image_from_fd(fd, path, image);
}

static bool holds_its_build(const struct image *image)
{
	struct build_id id;

	if (image->build_id.is_hash) {
		if (atomic_fetch_add(&image->check->rehashes, 1) >= MAX_REHASHES)
			return false;
		id = hash_contents(image);
	} else {
		Elf *now = elf_begin(image->fd, ELF_C_READ, NULL);

		id = read_build_id(now);
		elf_end(now);
	}
	return build_id_equal(&id, &image->build_id);
}

/* Every write moves the ctime, even that of cp -p. But so do unlink(2) and chmod(2). */
bool image_has_changed(const struct image *image)
{
	struct stat status;

	if (image->memory)
		return false;
	if (fstat(image->fd, &status) || (uint64_t)status.st_size != image->file_size)
		return true;
	if (ctime_ns(&status) == image->check->intact_ctime_ns)
		return false;
	if (ctime_ns(&status) == image->check->changed_ctime_ns || !holds_its_build(image)) {
		image->check->changed_ctime_ns = ctime_ns(&status);
		return true;
	}
	image->check->intact_ctime_ns = ctime_ns(&status);
	return false;
}

struct image *image_hold(struct image *image)
{
	if (image)
		atomic_fetch_add(&image->references, 1);
	return image;
}

void image_release(struct image *image)
{
	if (!image || atomic_fetch_sub(&image->references, 1) > 1)
		return;
	/* Later parts are built on earlier ones. */
	for (int i = IMAGE_PART_COUNT - 1; i >= 0; i--)
		image_free_part(image, i);
	elf_end(image->elf);
	close_cleanup(&image->fd);
	close_cleanup(&image->root);
	vector_deinit(&image->segments);
	free(image->check);
	free(image->memory);
	free(image->path);
	free(image);
}

void *image_part(struct image *image, const struct image_part_type *type)
{
	struct image_part *part = &image->parts[type->kind];

	if (!part->data)
		*part = (struct image_part){ calloc(1, type->size), type->deinit };
	return part->data;
}

void image_free_part(struct image *image, enum image_part_kind kind)
{
	OWNED(free) void *data = TAKE(image->parts[kind].data);

	if (data)
		image->parts[kind].deinit(data);
}

struct error *image_load_part(struct image *image, const struct image_part_type *type, void *result)
{
	bool is_new = !image->parts[type->kind].data;
	void *part = image_part(image, type);
	struct error *error;

	TRY_ALLOC(part);
	memcpy(result, &part, sizeof(part));
	error = is_new ? type->load(part, image) : NULL;
	if (error && error->code == ENOMEM)
		image_free_part(image, type->kind);
	return error;
}

static void release_link(void *link)
{
	image_release_cleanup(link);
}

struct error *image_load_link(struct image *image, enum image_part_kind kind,
			      struct error *(*find)(void *link, struct image *image),
			      struct image **linked)
{
	const struct image_part_type type = { kind, sizeof(struct image *), find, release_link };
	struct image **link;

	TRY(image_load_part(image, &type, &link));
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): error_no_memory() is never NULL. */
	*linked = *link;
	return NULL;
}

/* The first offset from @offset on at which @segment can be mapped: see p_align in the gABI. */
static uint64_t first_fit(const GElf_Phdr *segment, uint64_t offset)
{
	return offset + (segment->p_vaddr - offset) % MAX(segment->p_align, 1);
}

/*
 * A debug file keeps the addresses and the sizes in memory of its module's segments, but objcopy
 * replaces their offsets with its own. So this places them as a linker does: each at the first
 * offset that fits after the one before. It finds only code.
 */
static bool infer_address(const struct image *debug_file, uint64_t file_offset, uint64_t *address)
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

bool image_address_of(const struct image *image, uint64_t file_offset, uint64_t *address)
{
	if (image->is_debug_file_alone)
		return infer_address(image, file_offset, address);
	vector_for_each(segment, &image->segments) {
		if (file_offset - segment->file_offset < segment->size) {
			*address = file_offset - segment->file_offset + segment->address;
			return true;
		}
	}
	return false;
}

const struct image_segment *image_segment_at(const struct image *image, uint64_t address)
{
	vector_for_each(segment, &image->segments) {
		if (address - segment->address < segment->size)
			return segment;
	}
	return NULL;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *file_offset)
{
	const struct image_segment *segment = image_segment_at(image, address);

	if (segment)
		*file_offset = address - segment->address + segment->file_offset;
	return segment;
}

size_t image_read(const struct image *image, uint64_t address, void *to, size_t size)
{
	const struct image_segment *segment = image_segment_at(image, address);
	uint64_t skipped;

	if (!segment)
		return 0;
	skipped = address - segment->address;
	return image_read_file(image, segment->file_offset + skipped, to,
			       MIN(size, segment->size - skipped));
}

bool image_program_header(const struct image *image, uint32_t type, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(image->elf, i, header); i++) {
		if (header->p_type == type)
			return true;
	}
	return false;
}
