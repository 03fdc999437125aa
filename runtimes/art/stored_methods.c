#include "runtimes/art/stored_methods.h"

#include <sys/mman.h>

#include "modules/apk.h"
#include "modules/file.h"

#define DEX_ALIGNMENT 4
#define BLOCK_SIZE (64 * KIB)
#define MAX_FILES 1024
#define MAX_EXTRACTED_SIZE (512 * MIB)

/* Moves *@offset to the next header. Returns false if there is none. */
static bool find_header(int fd, uint64_t *offset, struct dex_header *header)
{
	uint8_t block[BLOCK_SIZE];
	size_t size;

	while ((size = file_read_at(fd, *offset, block, sizeof(block))) >= DEX_HEADER_SIZE) {
		for (size_t i = 0; i + DEX_HEADER_SIZE <= size; i += DEX_ALIGNMENT) {
			if (dex_header_parse(cursor_over(block + i, size - i), header) &&
			    header->offset <= *offset)
				return true;
			*offset += DEX_ALIGNMENT;
		}
	}
	return false;
}

/* Each version of .vdex has another layout. But there, as in an APK, dex files are stored whole. */
static struct error *search_file(struct stored_methods *methods, const struct module *module,
				 int fd)
{
	struct dex_header header;

	for (uint64_t offset = 0;
	     methods->files.count < MAX_FILES && find_header(fd, &offset, &header);
	     offset += align_up(header.file_size, DEX_ALIGNMENT)) {
		struct stored_dex file = { module };

		TRY_ALLOC(vector_reserve(&methods->files, methods->files.count + 1));
		TRY(dex_pool_open(methods->pool, fd, offset - header.offset, &header, &file.dex));
		if (file.dex)
			methods->files.items[methods->files.count++] = file;
	}
	return NULL;
}

/* ART extracts a compressed dex file into memory, and simpleperf calls that ARCHIVE!/MEMBER. */
static struct error *extract(const char *path, int *result)
{
	const char *separator = strstr(path, APK_SEPARATOR);
	OWNED(free) char *archive = separator ? strndup(path, separator - path) : NULL;
	OWNED(close) int fd = archive ? file_open(archive) : -1;
	OWNED(close) int extracted = fd < 0 ? -1 : memfd_create("dex", MFD_CLOEXEC);
	CLEANUP(zip_deinit) struct zip zip = { 0 };
	OWNED(error_free) struct error *error = NULL;

	TRY_ALLOC(archive || !separator);
	if (extracted < 0)
		return NULL;
	error = zip_init(&zip, fd, archive);
	if (!error &&
	    zip_extract(&zip, separator + strlen(APK_SEPARATOR), MAX_EXTRACTED_SIZE, extracted))
		*result = take_fd(&extracted);
	return error && error->code == ENOMEM ? TAKE(error) : NULL;
}

/* Every app has a base.vdex, so a file is not looked for by its name alone. */
static struct error *search(struct stored_methods *methods, const struct module *module)
{
	CLEANUP(buffer_deinit) struct buffer path = { 0 };
	OWNED(close) int fd = -1;

	TRY_ALLOC(map_set_number(&methods->searched, module->id, true));
	if (!methods->symfs)
		return NULL;
	buffer_printf(&path, "%s/%s", methods->symfs, module->path);
	fd = file_open(buffer_string(&path));
	TRY_ALLOC(!path.failed);
	if (fd < 0)
		TRY(extract(buffer_string(&path), &fd));
	return fd < 0 ? NULL : search_file(methods, module, fd);
}

struct error *stored_methods_find(struct stored_methods *methods, const struct space *space,
				  uint64_t dex_pc, bool is_exact, struct frame **frame)
{
	const struct mapping *mapping = space_find(space, dex_pc);
	struct frame key;

	*frame = NULL;
	if (!mapping || mapping->kind != FRAME_USER)
		return NULL;
	key = (struct frame){ mapping->module, mapping_frame_offset(mapping, dex_pc) };
	methods->matches.count = 0;
	TRY(dex_frame_make(methods->catalog, key, &methods->matches, is_exact, frame));
	if ((*frame)->symbol)
		return NULL;
	if (!map_get_number(&methods->searched, key.module->id))
		TRY(search(methods, key.module));
	vector_for_each(file, &methods->files) {
		if (file->module == key.module)
			TRY(dex_matches_try(&methods->matches, file->dex,
					    key.offset - file->dex->file_offset));
	}
	return dex_frame_make(methods->catalog, key, &methods->matches, is_exact, frame);
}

void stored_methods_deinit(struct stored_methods *methods)
{
	vector_for_each(file, &methods->files)
		dex_pool_release(methods->pool, file->dex);
	vector_deinit(&methods->files);
	map_deinit(&methods->searched);
	vector_deinit(&methods->matches);
}
