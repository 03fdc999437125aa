/*
 * Libraries inside an archive, from where Android's loader maps them without unpacking.
 *
 * Such a module's path is ARCHIVE!/MEMBER, as in bionic and simpleperf, and its offsets count from
 * the member's start. libelf cannot start in the middle of a file, so the image is a copy.
 */
#pragma once

#include "core/buffer.h"
#include "modules/image.h"
#include "modules/zip.h"

#define APK_SEPARATOR "!/"
#define APK_MAX_LIBRARY_BYTES (1024 * MIB)

/* Adds the path of @member to @path. */
void apk_member_path(struct buffer *path, const char *archive, const struct zip_member *member);

/* Opens a member whose offset zip_place() has set. The code is ENOEXEC if it is not ELF. */
MUST_CHECK struct error *apk_open_member(const struct zip *zip, const struct zip_member *member,
					 const char *path, struct image **image);

/* As image_open(), but @path may also be that of a member. */
MUST_CHECK struct error *apk_open_path(const char *path, struct image **image);
