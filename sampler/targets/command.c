#include "sampler/targets/command.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

#include "modules/file.h"
#include "sampler/targets/proc.h"

/* At 1, a thread stays open to its old user when it changes to another, and keeps its events. */
#define DUMPABLE_SYSCTL "/proc/sys/fs/suid_dumpable"

bool command_search_next(struct command_search *search)
{
	if (strchr(search->name, '/')) {
		bool is_first = !search->folders;

		search->folders = "";
		snprintf(search->path, sizeof(search->path), "%s", search->name);
		return is_first;
	}
	if (!search->folders)
		search->folders = getenv("PATH") ?: "/bin:/usr/bin";
	while (*search->folders) {
		const char *folder = search->folders;
		int length = (int)strcspn(folder, ":");

		snprintf(search->path, sizeof(search->path), "%.*s/%s", length ? length : 1,
			 length ? folder : ".", search->name);
		search->folders += length + (folder[length] == ':');
		if (!access(search->path, X_OK))
			return true;
	}
	return false;
}

/* "user" or "group", if the file's mode asks for another than ours; or else NULL. */
static const char *changed_id(const struct stat *status)
{
	const mode_t sets_group = S_ISGID | S_IXGRP;

	if ((status->st_mode & S_ISUID) && status->st_uid != geteuid())
		return "user";
	if ((status->st_mode & sets_group) == sets_group && status->st_gid != getegid())
		return "group";
	return NULL;
}

static bool is_script(int located)
{
	OWNED(close) int fd = file_reopen(located);
	char start[2];

	return fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
	       memcmp(start, "#!", sizeof(start)) == 0;
}

/* execve(2) ignores the bits on a nosuid mount, under no_new_privs, and on a script. */
static bool honours_set_id(int located)
{
	struct statvfs mount;

	return !fstatvfs(located, &mount) && !(mount.f_flag & ST_NOSUID) &&
	       prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 && !is_script(located);
}

void command_explain(const char *name, struct notes *notes)
{
	struct command_search search = { name };
	OWNED(close) int located = -1;
	struct stat status;
	const char *id;

	while (located < 0 && command_search_next(&search))
		located = file_locate(search.path, &status);
	id = located < 0 ? NULL : changed_id(&status);
	if (id && honours_set_id(located) && proc_read_number(DUMPABLE_SYSCTL, 0) != 1)
		notes_add(notes,
			  "%s is set-%s-ID, so the kernel takes its events away as it starts: "
			  "attach with -p, as root, once it runs",
			  search.path, id);
}
