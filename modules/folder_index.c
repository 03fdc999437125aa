#include "modules/folder_index.h"

#include <errno.h>
#include <fts.h>

#include "core/text.h"
#include "modules/apk.h"
#include "modules/file.h"

#define MAX_ENTRIES 200000

DEFINE_OWNED(FTS, fts_close)

/* An object file has no build id, and a build folder holds too many of them to hash. */
static bool is_linked(int fd)
{
	Elf32_Ehdr header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

/* Consumes @error, the result of opening @image. A file that cannot be read is skipped. */
static struct error *add_image(struct folder_index *index, struct error *error,
			       const struct image *image)
{
	struct indexed_file file;

	if (error && error->code == ENOMEM)
		return error;
	error_free(error);
	if (!image)
		return NULL;
	file.build_id = image->build_id;
	file.path = arena_string(&index->paths, image->path, strlen(image->path));
	TRY_ALLOC(file.path && vector_push(&index->files, file));
	return NULL;
}

static struct error *add_archive(struct folder_index *index, int fd, const char *archive)
{
	CLEANUP(zip_deinit) struct zip zip = { 0 };
	struct zip_member member;

	TRY(add_image(index, zip_init(&zip, fd, archive), NULL));
	for (struct cursor members = zip_members(&zip); zip_next(&members, &member);) {
		OWNED(image_release) struct image *image = NULL;
		CLEANUP(buffer_deinit) struct buffer path = { 0 };
		struct error *error;

		apk_member_path(&path, archive, &member);
		if (!text_ends_with(buffer_string(&path), ".so") || !zip_place(&zip, &member))
			continue;
		error = apk_open_member(&zip, &member, buffer_string(&path), &image);
		TRY(add_image(index, error, image));
	}
	return NULL;
}

static struct error *add_file(struct folder_index *index, const char *path)
{
	OWNED(image_release) struct image *image = NULL;
	OWNED(close) int fd = file_open(path);
	struct error *error;

	if (fd >= 0 && text_ends_with(path, ".apk"))
		return add_archive(index, fd, path);
	if (fd < 0 || !is_linked(fd))
		return NULL;
	error = image_from_fd(take_fd(&fd), path, &image);
	return add_image(index, error, image);
}

struct error *folder_index_read(struct folder_index *index, const char *folder, struct notes *notes)
{
	char *roots[] = { (char *)folder, NULL };
	OWNED(fts_close)
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
	size_t count = 0;
	FTSENT *entry;

	while (walk && (entry = fts_read(walk))) {
		if (++count > MAX_ENTRIES) {
			notes_add(notes,
				  "only the first %d files under %s are searched by build id",
				  MAX_ENTRIES, folder);
			break;
		}
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			TRY(add_file(index, entry->fts_path));
		else if (!entry->fts_level && entry->fts_errno)
			notes_add(notes, "cannot search %s: %s", folder,
				  strerror(entry->fts_errno));
	}
	return NULL;
}

void folder_index_deinit(struct folder_index *index)
{
	vector_deinit(&index->files);
	arena_deinit(&index->paths);
}
