#include "sampler/targets/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "core/text_file.h"

DEFINE_OWNED(FTS, fts_close)

char *cgroup_find_mount(const char *controller)
{
	OWNED(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");
	char strings[2 * PATH_MAX];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
		if (strcmp(mount.mnt_type, controller ? "cgroup" : "cgroup2") == 0 &&
		    (!controller || hasmntopt(&mount, controller)))
			return strdup(mount.mnt_dir);
	}
	return NULL;
}

static bool open_folder(struct cgroup *cgroup, const char *mount, const char *name)
{
	OWNED(free) char *folder = NULL;
	OWNED(close) int fd = -1;
	struct statfs system;

	if (!mount || asprintf(&folder, "%s/%s", mount, name) < 0)
		return false;
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstatfs(fd, &system) ||
	    (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC))
		return false;
	*cgroup =
		(struct cgroup){ TAKE(folder), take_fd(&fd), system.f_type == CGROUP2_SUPER_MAGIC };
	return true;
}

struct error *cgroup_open(struct cgroup *cgroup, const char *name)
{
	OWNED(free) char *unified = cgroup_find_mount(NULL);
	OWNED(free) char *legacy = cgroup_find_mount("perf_event");

	if (open_folder(cgroup, legacy, name) || open_folder(cgroup, unified, name) ||
	    open_folder(cgroup, name[0] == '/' ? "" : NULL, name))
		return NULL;
	if (!unified && !legacy)
		return error_new(ENOENT, "cannot find the cgroup %s: no cgroup2 is mounted", name);
	return error_new(ENOENT,
			 "there is no cgroup %s in %s: /proc/PID/cgroup shows a process's cgroup",
			 name, legacy ? legacy : unified);
}

void cgroup_deinit(struct cgroup *cgroup)
{
	free(TAKE(cgroup->folder));
	close_cleanup(&cgroup->fd);
}

static FTS *walk_from(const char *folder)
{
	return fts_open((char *[]){ (char *)folder, NULL },
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
}

static const char *next_folder(FTS *walk)
{
	const FTSENT *entry;

	while (walk && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_D)
			return entry->fts_path;
	}
	return NULL;
}

/* A process outside this PID namespace is listed as 0. */
static struct error *list_folder(const char *folder, id_list *pids)
{
	OWNED(free) char *text = text_file_read("%s/cgroup.procs", folder);

	for (char *rest = text; rest && *rest;) {
		uint32_t pid = strtoul(strsep(&rest, "\n"), NULL, 10);

		TRY_ALLOC(!pid || vector_push(pids, pid));
	}
	return NULL;
}

struct error *cgroup_list_processes(const struct cgroup *cgroup, id_list *pids)
{
	OWNED(fts_close) FTS *walk = walk_from(cgroup->folder);
	const char *folder;

	if (!walk)
		return error_system(errno, "cannot list %s", cgroup->folder);
	while ((folder = next_folder(walk)))
		TRY(list_folder(folder, pids));
	return NULL;
}

/* A line is "NUMBER:CONTROLLERS:PATH". The unified hierarchy's has number 0, and comes last. */
char *cgroup_path_of_thread(uint32_t tid)
{
	OWNED(free) char *text = text_file_read("/proc/%u/cgroup", tid);
	const char *found = NULL;

	for (char *lines = text; lines && *lines;) {
		char *rest = strsep(&lines, "\n");
		const char *number = strsep(&rest, ":"), *controllers = strsep(&rest, ":");

		if (rest && (strcmp(number, "0") == 0 || strstr(controllers, "perf_event")))
			found = rest;
	}
	return found ? strdup(found) : NULL;
}

/* A cgroup's id is the number of its folder's inode. */
static bool has_id(const char *mount, const char *path, uint64_t id)
{
	char folder[2 * PATH_MAX];
	struct stat status;

	snprintf(folder, sizeof(folder), "%s%s", mount, path);
	return stat(folder, &status) == 0 && status.st_ino == id;
}

static char *search_for_id(const char *mount, uint64_t id)
{
	OWNED(fts_close) FTS *walk = walk_from(mount);
	const char *folder;

	while ((folder = next_folder(walk))) {
		const char *path = folder + strlen(mount);

		if (has_id(mount, path, id))
			return strdup(*path ? path : "/");
	}
	return NULL;
}

char *cgroup_path_of_id(const char *mount, uint64_t id, uint32_t tid)
{
	OWNED(free) char *likely = cgroup_path_of_thread(tid);
	char *found;

	if (!mount || (likely && has_id(mount, likely, id)))
		return TAKE(likely);
	/* The thread has moved or gone, or the mount shows only a part of the hierarchy. */
	found = search_for_id(mount, id);
	return found ? found : TAKE(likely);
}
