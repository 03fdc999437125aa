#include "modules/apk.h"

#include <errno.h>

#include "core/text.h"
#include "modules/file.h"

void apk_member_path(struct buffer *path, const char *archive, const struct zip_member *member)
{
	/* An app's archive is unlinked when the app is updated. */
	buffer_add(path, archive, text_path_length(archive));
	buffer_printf(path, APK_SEPARATOR "%.*s", member->name_length, member->name);
}

struct error *apk_open_member(const struct zip *zip, const struct zip_member *member,
			      const char *path, struct image **image)
{
	OWNED(free) void *copy = NULL;
	char magic[SELFMAG];

	if (member->size < SELFMAG || !zip_read(zip, member->offset, magic, SELFMAG) ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return error_new(ENOEXEC, "%s is not an ELF file", path);
	if (member->size > APK_MAX_LIBRARY_BYTES)
		return error_new(EFBIG, "%s is over %zu MiB", path, APK_MAX_LIBRARY_BYTES / MIB);
	copy = malloc(member->size);
	if (!copy)
		return error_new(EFBIG, "%s does not fit in memory", path);
	if (!zip_read(zip, member->offset, copy, member->size))
		return error_new(EIO, "cannot read %s", path);
	return image_from_memory(TAKE(copy), member->size, path, image);
}

/* A folder's name may end in '!' too, as where an archive was unpacked for --symfs. */
struct error *apk_open_path(const char *path, struct image **image)
{
	for (const char *at = path; (at = strstr(at, APK_SEPARATOR)); at++) {
		OWNED(free) char *archive = strndup(path, at - path);
		OWNED(close) int fd = archive ? file_open(archive) : -1;
		CLEANUP(zip_deinit) struct zip zip = { 0 };
		struct zip_member member;

		if (fd < 0 || access(path, F_OK) == 0)
			continue;
		TRY(zip_init(&zip, fd, path));
		if (!zip_find_name(&zip, at + strlen(APK_SEPARATOR), &member))
			return error_new(ENOENT, "%s does not exist, or is compressed", path);
		return apk_open_member(&zip, &member, path, image);
	}
	return image_open(path, image);
}
