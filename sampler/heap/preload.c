#include "sampler/heap/preload.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "preload/loadable.h"
#include "sampler/heap/allocator_names.h"
#include "sampler/probes/files.h"
#include "sampler/probes/symbols.h"
#include "sampler/targets/command.h"

#define VARIABLE "LD_PRELOAD"

/* Above those that programs pick for themselves, and below the limit of select(2). */
#define FIRST_INHERITED_FD 960

__asm__(".pushsection .rodata\n"
	"preload_library: .incbin \"" BUILD_DIR "/obj/preload/preload.so\"\n"
	"preload_library_end:\n"
	".popsection");
extern const char preload_library[] __attribute__((visibility("hidden")));
extern const char preload_library_end[] __attribute__((visibility("hidden")));

/* A command that is not found is left for the exec to report. */
static bool can_load_library(const char *command)
{
	struct command_search search = { command };

	while (command_search_next(&search)) {
		if (loadable_is_executable(search.path))
			return loadable_by(search.path);
	}
	return true;
}

static bool uses_extensions(const char *command)
{
	CLEANUP(image_list_deinit) image_list files = { 0 };
	unsigned uses = 0;

	error_free(probe_files_list(&(struct probe_targets){ .command = command }, &files));
	vector_for_each(file, &files)
		uses |= allocator_names_find_extensions(*file);
	return uses == ALLOCATOR_EXTENSIONS_IN_USE;
}

static bool needs_probes(const struct heap_options *options)
{
	return options->is_by_probes || !can_load_library(options->command[0]) ||
	       uses_extensions(options->command[0]);
}

static struct error *write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	if (pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size)
		return NULL;
	return error_system(errno, "cannot put the library to preload in memory");
}

static struct error *write_settings(const struct preload *preload,
				    const struct heap_options *options)
{
	struct heap_preload_settings settings = { options->intervals, .fd = preload->inherited_fd };
	CLEANUP(vector_deinit) symbol_list symbols = { 0 };
	OWNED(image_release) struct image *image = NULL;
	char recorder[16] = "";
	struct stat status;
	uint64_t offset;

	TRY(image_open(preload->path, &image));
	TRY(probe_symbols_find(image, "preload_settings", &symbols, NULL));
	if (!symbols.count || !image_offset_of(image, symbols.items[0].st_value, &offset))
		return error_new(ENOEXEC, "the library to preload lacks its settings");
	/* /proc may be that of another PID namespace than ours. */
	if (fstat(preload->fd, &status) ||
	    readlink("/proc/self", recorder, sizeof(recorder) - 1) < 0)
		return error_system(errno, "cannot find %s", preload->path);
	settings.device = status.st_dev;
	settings.inode = status.st_ino;
	snprintf(settings.path, sizeof(settings.path), "/proc/self/fd/%d", settings.fd);
	snprintf(settings.recorder_path, sizeof(settings.recorder_path), "/proc/%s/fd/%d", recorder,
		 preload->fd);
	return write_at(preload->fd, &settings, sizeof(settings), offset);
}

/* It is sealed, since a target that changed it would run code in every later one. */
static struct error *make_file(struct preload *preload, const struct heap_options *options)
{
	struct rlimit limit = { FIRST_INHERITED_FD };

	getrlimit(RLIMIT_NOFILE, &limit);
	preload->fd = memfd_create(HEAP_PRELOAD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (preload->fd >= 0)
		preload->inherited_fd =
			fcntl(preload->fd, F_DUPFD,
			      (int)MIN(FIRST_INHERITED_FD, limit.rlim_cur / 16 * 15));
	if (preload->inherited_fd < 0)
		return error_system(errno, "cannot make a file in memory");
	snprintf(preload->path, sizeof(preload->path), "/proc/self/fd/%d", preload->fd);
	TRY(write_at(preload->fd, preload_library,
		     (uintptr_t)preload_library_end - (uintptr_t)preload_library, 0));
	TRY(write_settings(preload, options));
	if (fcntl(preload->fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK))
		return error_system(errno, "cannot seal the library to preload");
	return NULL;
}

/* Ours comes first, so that it also stands in for an allocator that the user preloads. */
struct error *preload_offer(struct preload *preload, struct heap_options *options)
{
	const char *old = getenv(VARIABLE);
	OWNED(free) char *list = NULL;

	if (!options->command || needs_probes(options))
		return NULL;
	TRY_ALLOC(!old || (preload->old_variable = strdup(old)));
	TRY(make_file(preload, options));
	if (asprintf(&list, "/proc/self/fd/%d%s%s", preload->inherited_fd, old ? ":" : "",
		     old ?: "") < 0)
		list = NULL;
	TRY_ALLOC(list && !setenv(VARIABLE, list, true));
	options->preload_path = preload->path;
	return NULL;
}

void preload_withdraw(struct preload *preload)
{
	if (preload->inherited_fd < 0)
		return;
	close_cleanup(&preload->inherited_fd);
	if (preload->old_variable)
		setenv(VARIABLE, preload->old_variable, true);
	else
		unsetenv(VARIABLE);
}

void preload_deinit(struct preload *preload)
{
	preload_withdraw(preload);
	close_cleanup(&preload->fd);
	free(TAKE(preload->old_variable));
}
