#include "formats/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "core/hash.h"
#include "core/number.h"
#include "core/text.h"

/* To chown(2), this leaves an id as it is. */
#define NO_ID UINT32_MAX

static struct error *unwritable(int code, const char *path)
{
	return error_new(code, "cannot write %s: %s\nChoose another place with -o FILE.", path,
			 strerror(code));
}

/* An id of the user who ran sudo, from the @variable that sudo sets; or NO_ID. */
static uint32_t sudo_id(const char *variable)
{
	const char *text = getenv(variable);
	uint64_t id;

	return geteuid() == 0 && text && number_take_decimal(&text, &id) && !*text && id < NO_ID
		       ? id
		       : NO_ID;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_trusted(const struct stat *file)
{
	return file->st_uid == geteuid() || file->st_uid == 0;
}

/* Another user's link or FIFO may have been planted, to divert what root writes. */
static bool is_written_in_place(const char *path, struct stat *target)
{
	struct stat own;

	if (lstat(path, &own) || stat(path, target) || S_ISREG(target->st_mode))
		return false;
	if (!S_ISLNK(own.st_mode) && !is_same_file(&own, target))
		return false;
	return is_trusted(&own) || S_ISDIR(own.st_mode);
}

/* The name may have been given to something else since it was looked at. */
static int open_in_place(const char *path, const struct stat *expected)
{
	OWNED(close) int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat found;

	if (fd < 0 || (fstat(fd, &found) == 0 && is_same_file(&found, expected)))
		return take_fd(&fd);
	errno = ESTALE;
	return -1;
}

/* A link among the folders diverts a write too. The user who ran sudo may have their own. */
static struct error *check_folders(const char *path)
{
	OWNED(free) char *folder = strdup(path);

	TRY_ALLOC(folder);
	for (char *slash; (slash = strrchr(folder, '/'));) {
		struct stat link;

		*slash = '\0';
		if (lstat(folder, &link) || !S_ISLNK(link.st_mode) || is_trusted(&link) ||
		    link.st_uid == sudo_id("SUDO_UID"))
			continue;
		return error_new(EACCES,
				 "cannot write %s: %s is a link that another user made\n"
				 "If it is to be trusted, give -o the path that it leads to.",
				 path, folder);
	}
	return NULL;
}

/*
 * The files under a name come and go, so the lock is on their folder, at an offset that stands for
 * the name. A folder takes only shared locks: each writer sets one, and then looks for another's.
 * Where the folder cannot be read or locked, the file is still written.
 */
static struct error *lock_name(struct destination *destination, const char *path)
{
	OWNED(free) char *copy = strdup(path);
	const char *name = text_basename(path);
	struct flock own = { .l_type = F_RDLCK,
			     .l_start = (off_t)(hash_bytes(name, strlen(name)) >> 2),
			     .l_len = 1 };
	struct flock other = { .l_type = F_WRLCK, .l_start = own.l_start, .l_len = 1 };
	int fd;

	TRY_ALLOC(copy);
	fd = destination->folder_fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &own) || fcntl(fd, F_OFD_GETLK, &other) ||
	    other.l_type == F_UNLCK)
		return NULL;
	return error_new(EBUSY,
			 "cannot write %s: another dwprof is writing it\n"
			 "Choose another name with -o FILE.",
			 path);
}

static struct error *open_temporary(struct destination *destination, const char *path)
{
	OWNED(free) char *temporary = NULL;

	TRY_ALLOC(asprintf(&temporary, "%s.XXXXXX", path) >= 0);
	destination->output =
		(struct output){ mkostemp(temporary, O_CLOEXEC), path }; /* mode 0600 */
	if (destination->output.fd < 0)
		return unwritable(errno, path);
	destination->temporary_path = TAKE(temporary);
	/* A file system may refuse, and the file is then no worse for being root's. */
	if (!destination->stays_roots &&
	    fchown(destination->output.fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID")))
		destination->stays_roots = true;
	return NULL;
}

static struct error *use_standard_output(struct destination *destination)
{
	if (isatty(STDOUT_FILENO))
		return error_new(EINVAL,
				 "a recording is not written to a terminal: redirect it, or "
				 "name a file with -o");
	destination->output = (struct output){ .fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
					       .name = "standard output" };
	return destination->output.fd < 0 ? unwritable(errno, destination->output.name) : NULL;
}

struct error *destination_open(struct destination *destination, const char *path)
{
	struct stat target;

	if (strcmp(path, "-") == 0)
		return use_standard_output(destination);
	if (geteuid() == 0)
		TRY(check_folders(path));
	if (!is_written_in_place(path, &target)) {
		TRY(lock_name(destination, path));
		return open_temporary(destination, path);
	}
	destination->output = (struct output){ open_in_place(path, &target), path };
	return destination->output.fd < 0 ? unwritable(errno, path) : NULL;
}

bool destination_needs_sudo(const char *path)
{
	uint32_t user = sudo_id("SUDO_UID");
	struct stat file;

	return user && user != NO_ID && stat(path, &file) == 0 && file.st_uid != user;
}

struct error *destination_commit(struct destination *destination)
{
	const char *path = destination->output.name;
	OWNED(free) char *old_path = NULL;

	if (!destination->temporary_path)
		return NULL;
	TRY_ALLOC(asprintf(&old_path, "%s.old", path) >= 0);
	if (rename(path, old_path) && errno != ENOENT)
		return unwritable(errno, old_path);
	if (rename(destination->temporary_path, path))
		return unwritable(errno, path);
	free(TAKE(destination->temporary_path));
	return NULL;
}

struct error *destination_close(struct destination *destination)
{
	TRY(output_flush(&destination->output));
	if (close(take_fd(&destination->output.fd)) && errno != EINTR)
		return error_system(errno, "cannot write %s", destination->output.name);
	return NULL;
}

static void drop_file(struct destination *destination)
{
	if (destination->temporary_path)
		unlink(destination->temporary_path);
	free(TAKE(destination->temporary_path));
	close_cleanup(&destination->output.fd);
	output_deinit(&destination->output);
}

struct error *destination_reopen(struct destination *destination)
{
	const char *path = destination->output.name;

	drop_file(destination);
	if (geteuid() == 0)
		TRY(check_folders(path));
	return open_temporary(destination, path);
}

void destination_deinit(struct destination *destination)
{
	drop_file(destination);
	close_cleanup(&destination->folder_fd);
}

static bool is_file(const char *path, int standard_fd, struct stat *status)
{
	return (strcmp(path, "-") ? stat(path, status) : fstat(standard_fd, status)) == 0 &&
	       S_ISREG(status->st_mode);
}

bool destination_would_overwrite(const char *input_path, const char *output_path)
{
	struct stat input, output;

	return is_file(input_path, STDIN_FILENO, &input) &&
	       is_file(output_path, STDOUT_FILENO, &output) && is_same_file(&input, &output);
}
