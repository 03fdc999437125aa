#include "modules/jit/origin.h"

#include <fcntl.h>

#include "core/clock.h"
#include "core/text.h"
#include "core/text_file.h"
#include "modules/file.h"
#include "modules/mapped_file.h"

/* In /proc/PID/stat, counting from the field after the name. */
enum {
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_START_TICKS = 19,
};

#define PF_FORKNOEXEC 0x40 /* from the kernel's sched.h */

static void read_status(struct jit_origin *origin)
{
	OWNED(free) char *text = text_file_read("/proc/%u/status", origin->pid);
	char *users = text ? strstr(text, "\nUid:\t") : NULL;
	char *pids = text ? strstr(text, "\nNSpid:\t") : NULL;

	for (size_t i = 0; users && i < ARRAY_SIZE(origin->users); i++)
		origin->users[i] = strtoul(strchrnul(users, '\t'), &users, 10);
	if (pids) {
		*strchrnul(pids + 1, '\n') = '\0';
		origin->inner_pid = strtoul(strrchr(pids, '\t'), NULL, 10) ?: origin->pid;
	}
}

static void read_stat(struct jit_origin *origin)
{
	OWNED(free) char *text = text_file_read("/proc/%u/stat", origin->pid);
	const char *field = text ? strrchr(text, ')') : NULL;
	uint64_t fields[STAT_START_TICKS + 1];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		field = field ? strchr(field + 1, ' ') : NULL;
		if (!field)
			return;
		fields[i] = strtoull(field, NULL, 10);
	}
	origin->cloned_pid = fields[STAT_FLAGS] & PF_FORKNOEXEC ? fields[STAT_PARENT] : 0;
	origin->start_s =
		(int64_t)((clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / NS_PER_S +
			  fields[STAT_START_TICKS] / sysconf(_SC_CLK_TCK));
}

/* Keeps /tmp itself open: when a mount namespace ends, its root no longer leads to its mounts. */
static void locate_folder(struct jit_origin *origin)
{
	OWNED(close) int folder = file_locate_folder_in_root(origin->pid, "/tmp");
	struct stat theirs, ours;

	origin->is_gone = folder < 0;
	if (origin->is_gone)
		return;
	close_cleanup(&origin->folder);
	if (fstat(folder, &theirs) != 0 || stat("/tmp", &ours) != 0 ||
	    theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino)
		origin->folder = take_fd(&folder);
}

struct jit_origin *jit_origin_assume(uint32_t pid, const struct jit_origin *parent)
{
	struct jit_origin *origin = malloc(sizeof(*origin));

	if (!origin)
		return NULL;
	*origin = parent ? *parent
			 : (struct jit_origin){ .users = { getuid(), geteuid() }, .folder = -1 };
	origin->pid = origin->inner_pid = pid;
	origin->cloned_pid = 0;
	origin->map = origin->dump = -1;
	if (origin->folder >= 0)
		origin->folder = fcntl(origin->folder, F_DUPFD_CLOEXEC, 0);
	return origin;
}

struct jit_origin *jit_origin_note(uint32_t pid, const struct jit_origin *parent)
{
	struct jit_origin *origin = jit_origin_assume(pid, parent);
	struct stat status;

	if (!origin)
		return NULL;
	locate_folder(origin);
	read_status(origin);
	read_stat(origin);
	origin->map = jit_origin_locate_map(origin, &status);
	return origin;
}

void jit_origin_free(struct jit_origin *origin)
{
	if (!origin)
		return;
	close_cleanup(&origin->folder);
	close_cleanup(&origin->map);
	close_cleanup(&origin->dump);
	free(origin);
}

void jit_origin_locate_dump(struct jit_origin *origin, const struct event *event)
{
	origin->dump = mapped_file_locate(event, &(struct stat){ 0 });
}

const char *jit_origin_map_path(const struct jit_origin *origin, char path[JIT_MAP_PATH_SIZE])
{
	snprintf(path, JIT_MAP_PATH_SIZE, "/tmp/perf-%u.map", origin->inner_pid);
	return path;
}

/* A link is followed only to a file of its own maker, who could not otherwise have read it. */
static int follow_link(const struct jit_origin *origin, const char *path, struct stat *status)
{
	uid_t maker = status->st_uid;
	OWNED(close)
	int fd = origin->folder < 0 ? file_locate(path, status)
				    : file_locate_in_root(origin->pid, path, status);

	return fd >= 0 && (maker == 0 || maker == status->st_uid) ? take_fd(&fd) : -1;
}

int jit_origin_locate_map(const struct jit_origin *origin, struct stat *status)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	char path[JIT_MAP_PATH_SIZE];
	OWNED(close) int fd = -1;

	jit_origin_map_path(origin, path);
	fd = origin->folder < 0 ? open(path, flags)
				: openat(origin->folder, text_basename(path), flags);
	if (fd < 0 || fstat(fd, status) != 0)
		return -1;
	if (S_ISLNK(status->st_mode))
		return follow_link(origin, path, status);
	return S_ISREG(status->st_mode) ? take_fd(&fd) : -1;
}

bool jit_origin_trusts(const struct jit_origin *origin, const struct stat *status)
{
	struct jit_origin now = *origin;

	if (status->st_uid == 0 || status->st_uid == origin->users[0] ||
	    status->st_uid == origin->users[1])
		return true;
	/* A server may have changed its user since. */
	if (!origin->end_s)
		read_status(&now);
	return status->st_uid == now.users[0] || status->st_uid == now.users[1];
}
