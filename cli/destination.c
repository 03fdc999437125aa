#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static struct error *unwritable(int code, const char *path)
{
	return error_new(code, "cannot write %s: %s\nChoose another place with -o FILE.", path,
			 strerror(code));
}

/* Another user's link or FIFO may have been planted, to divert what root writes. */
static bool is_written_in_place(const char *path)
{
	struct stat own, target;

	return lstat(path, &own) == 0 && stat(path, &target) == 0 && !S_ISREG(target.st_mode) &&
	       (own.st_uid == geteuid() || own.st_uid == 0 || S_ISDIR(own.st_mode));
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
	struct output *output = &destination->output;
	OWNED(free) char *temporary = NULL;

	if (strcmp(path, "-") == 0)
		return use_standard_output(destination);
	if (is_written_in_place(path)) {
		*output = (struct output){ open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), path };
	} else {
		TRY_ALLOC(asprintf(&temporary, "%s.XXXXXX", path) >= 0);
		*output = (struct output){ mkostemp(temporary, O_CLOEXEC), path }; /* mode 0600 */
	}
	if (output->fd < 0)
		return unwritable(errno, path);
	destination->temporary_path = TAKE(temporary);
	return NULL;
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

void destination_deinit(struct destination *destination)
{
	if (destination->temporary_path)
		unlink(destination->temporary_path);
	free(TAKE(destination->temporary_path));
	close_cleanup(&destination->output.fd);
	output_deinit(&destination->output);
}
