#include "modules/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>

#include "core/text.h"
#include "modules/file.h"

/* A file system hands a freed inode's number to the next file, with another generation. */
static bool has_generation(int located, uint64_t expected)
{
	OWNED(close) int fd = expected ? file_reopen(located) : -1;
	long generation = 0;

	if (fd < 0 || ioctl(fd, FS_IOC_GETVERSION, &generation))
		return true;
	return (uint32_t)generation == (uint32_t)expected;
}

/* Before Linux 6.8, a mapping's record has the inode of the layer under an overlay. */
static bool is_overlay_of(int located, const char *path)
{
	char link[32], target[PATH_MAX];
	struct statfs system;
	ssize_t length;

	if (fstatfs(located, &system) || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", located);
	length = readlink(link, target, sizeof(target) - 1);
	target[MAX(length, 0)] = '\0';
	return strstr(target, path);
}

/* Devices are not compared: btrfs and overlayfs show stat(2) another than the record has. */
static int keep_if_mapped(int fd, const struct stat *status, const struct mapping_event *mapping,
			  bool is_through_mapping)
{
	if (fd < 0)
		return -1;
	if (status->st_ino == mapping->identity.inode &&
	    (is_through_mapping || has_generation(fd, mapping->identity.generation)))
		return fd;
	if (is_through_mapping && is_overlay_of(fd, mapping->path))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

/* By now the process may have mapped something else there, or be another process. */
static int through_mapping(const struct event *event, struct stat *status)
{
	const struct mapping_event *mapping = &event->mapping;
	char link[80];

	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, event->tid,
		 mapping->start, mapping->end);
	return keep_if_mapped(file_locate(link, status), status, mapping, true);
}

int mapped_file_locate(const struct event *event, struct stat *status)
{
	const struct mapping_event *mapping = &event->mapping;
	int fd = through_mapping(event, status);

	if (fd < 0)
		fd = keep_if_mapped(file_locate_in_root(event->tid, mapping->path, status), status,
				    mapping, false);
	if (fd < 0)
		fd = keep_if_mapped(file_locate(mapping->path, status), status, mapping, false);
	return fd;
}
