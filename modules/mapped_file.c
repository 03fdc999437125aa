#include "modules/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>

#include "core/clock.h"
#include "core/text.h"
#include "modules/file.h"

/* Bounds the time that one mapping can take. */
#define MAX_LINKS 4096

#define MAPPING_LINK_SIZE 80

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

static const char *mapping_link(const struct event *event, char link[static MAPPING_LINK_SIZE])
{
	snprintf(link, MAPPING_LINK_SIZE, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, event->tid,
		 event->mapping.start, event->mapping.end);
	return link;
}

/*
 * A file without a name has only /proc's links to it. Its mapping may have been trimmed or split
 * since the record, and a user who may not follow those links may follow that of a descriptor.
 */
static int among_links(const struct event *event, const char *kind, struct stat *status)
{
	const struct mapping_event *mapping = &event->mapping;
	char link[32 + NAME_MAX], target[PATH_MAX];
	OWNED(closedir) DIR *folder = NULL;
	const struct dirent *entry;

	snprintf(link, sizeof(link), "/proc/%u/%s", event->tid, kind);
	folder = opendir(link);
	for (unsigned i = 0; folder && i < MAX_LINKS && (entry = readdir(folder)); i++) {
		ssize_t length =
			readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);
		int fd;

		target[MAX(length, 0)] = '\0';
		if (!text_starts_with(target, mapping->path))
			continue;
		snprintf(link, sizeof(link), "/proc/%u/%s/%s", event->tid, kind, entry->d_name);
		fd = keep_if_mapped(file_locate(link, status), status, mapping, false);
		if (fd >= 0)
			return fd;
	}
	return -1;
}

/* By now the process may have mapped something else there, or be another process. */
static int through_thread(const struct event *event, struct stat *status)
{
	const struct mapping_event *mapping = &event->mapping;
	char link[MAPPING_LINK_SIZE];
	int fd = keep_if_mapped(file_locate(mapping_link(event, link), status), status, mapping,
				true);

	if (fd < 0)
		fd = keep_if_mapped(file_locate_in_root(event->tid, mapping->path, status), status,
				    mapping, false);
	if (fd < 0) {
		snprintf(link, sizeof(link), "/proc/%u/exe", event->tid);
		fd = keep_if_mapped(file_locate(link, status), status, mapping, false);
	}
	if (fd < 0)
		fd = among_links(event, "map_files", status);
	if (fd < 0)
		fd = among_links(event, "fd", status);
	return fd;
}

int mapped_file_locate(const struct event *event, struct stat *status)
{
	struct event in_main_thread = *event;
	int fd;

	if (!event->mapping.identity.inode) {
		errno = ENOENT;
		return -1;
	}
	in_main_thread.tid = event->pid;
	fd = through_thread(event, status);
	if (fd < 0 && event->tid != event->pid)
		fd = through_thread(&in_main_thread, status);
	if (fd < 0)
		fd = keep_if_mapped(file_locate(event->mapping.path, status), status,
				    &event->mapping, false);
	/* The recorder gives a command one such file, which may have ended by now. */
	if (fd < 0 && text_starts_with(event->mapping.path, "/memfd:dwprof-")) {
		in_main_thread.tid = getpid();
		fd = among_links(&in_main_thread, "fd", status);
	}
	return fd;
}

/*
 * A mapping that still exists shows what the file holds now, whenever that was written. cp -p sets
 * the mtime back, so the ctime decides, unless it is the time at which the file was deleted.
 */
bool mapped_file_is_newer(const struct event *event, const struct stat *status)
{
	const struct timespec *written = status->st_nlink ? &status->st_ctim : &status->st_mtim;
	uint64_t written_ns = written->tv_sec * NS_PER_S + written->tv_nsec;
	uint64_t mapping_age_ns = clock_ns(CLOCK_MONOTONIC) - event->time_ns;
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	char link[MAPPING_LINK_SIZE];

	return event->time_ns && written_ns <= now_ns && now_ns - written_ns < mapping_age_ns &&
	       lstat(mapping_link(event, link), &(struct stat){ 0 });
}
