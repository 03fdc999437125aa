#include "modules/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "core/cleanup.h"

#define LOCATE (O_PATH | O_CLOEXEC)

/* openat2(2) gives up on a ".." if anything on the machine is renamed or mounted meanwhile. */
#define MAX_TRIES 128

static int keep_if_regular(int fd, struct stat *status)
{
	if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
		return fd;
	close(fd);
	errno = EINVAL;
	return -1;
}

int file_locate(const char *path, struct stat *status)
{
	return keep_if_regular(open(path, LOCATE), status);
}

/* For kernels before 5.6: follows no link at all. The paths of mappings hold none. */
static int locate_without_links(int root, const char *path)
{
	OWNED(free) char *names = strdup(path);
	OWNED(close) int current = names ? fcntl(root, F_DUPFD_CLOEXEC, 0) : -1;
	char *rest = names;

	while (current >= 0 && rest) {
		const char *name = strsep(&rest, "/");
		OWNED(close) int parent = -1;

		if (!*name)
			continue;
		if (strcmp(name, "..") == 0) {
			errno = EXDEV;
			return -1;
		}
		parent = take_fd(&current);
		current = openat(parent, name, LOCATE | O_NOFOLLOW);
	}
	return take_fd(&current);
}

static int locate_root(uint32_t pid)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	return open(link, LOCATE | O_DIRECTORY);
}

static int locate_under(int root, const char *path)
{
	struct open_how how = { .flags = LOCATE,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd, tries = 0;

	do {
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	} while (fd < 0 && errno == EAGAIN && ++tries < MAX_TRIES);
	return fd < 0 && errno == ENOSYS ? locate_without_links(root, path) : fd;
}

int file_locate_folder_in_root(uint32_t pid, const char *path)
{
	OWNED(close) int root = locate_root(pid);
	OWNED(close) int found = root < 0 ? -1 : locate_under(root, path);

	return found < 0 ? -1 : openat(found, ".", LOCATE | O_DIRECTORY);
}

int file_locate_in_root(uint32_t pid, const char *path, struct stat *status)
{
	OWNED(close) int root = locate_root(pid);

	return root < 0 ? -1 : keep_if_regular(locate_under(root, path), status);
}

int file_locate_other_root(uint32_t pid)
{
	OWNED(close) int root = locate_root(pid);
	struct statx theirs, ours;

	/* The same folder in another mount namespace can have other mounts under it. */
	if (root >= 0 && statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) == 0 &&
	    statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) == 0 &&
	    (ours.stx_mask & STATX_MNT_ID) && theirs.stx_mnt_id == ours.stx_mnt_id &&
	    theirs.stx_ino == ours.stx_ino)
		return -1;
	return take_fd(&root);
}

int file_reopen(int located)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", located);
	/* O_NONBLOCK: the file's owner can hold a lease on it, which would stall the open. */
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int file_open(const char *path)
{
	struct stat status;
	OWNED(close) int located = file_locate(path, &status);

	return located < 0 ? -1 : file_reopen(located);
}

int file_open_under(int root, const char *path)
{
	struct stat status;
	OWNED(close) int located = keep_if_regular(locate_under(root, path), &status);

	return located < 0 ? -1 : file_reopen(located);
}

size_t file_read_at(int fd, uint64_t offset, void *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			break;
		done += got;
	}
	return done;
}
