#include "sampler/probes/files.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "core/map.h"
#include "core/text.h"
#include "modules/file.h"
#include "sampler/probes/loader.h"
#include "sampler/targets/command.h"
#include "sampler/targets/proc_maps.h"

struct search {
	const char *name; /* NULL stands for any */
	image_list *images;
	uint32_t pid;	  /* whose root a path is in; 0 for ours */
	size_t found;	  /* counts those that were in @images already, too */
	struct map *seen; /* if not NULL, the mapped files that have been tried */
	enum arch arch;	  /* of the library that is needed */
};

struct error *image_list_add(image_list *images, struct image *image)
{
	TRY_ALLOC(vector_push(images, image));
	image_hold(image);
	return NULL;
}

void image_list_deinit(image_list *images)
{
	vector_for_each(image, images)
		image_release(*image);
	vector_deinit(images);
}

static bool holds(const image_list *images, const struct stat *file)
{
	struct stat other;

	vector_for_each(image, images) {
		if (!fstat((*image)->fd, &other) && other.st_dev == file->st_dev &&
		    other.st_ino == file->st_ino)
			return true;
	}
	return false;
}

/* Owns @located. */
static struct error *add_located(struct search *search, int located, const struct stat *status,
				 const char *path)
{
	OWNED(image_release) struct image *image = NULL;
	OWNED(close) int owned = located;
	int fd;

	if (owned < 0)
		return error_system(errno, "cannot open %s", path);
	if (!holds(search->images, status)) {
		fd = file_reopen(owned);
		if (fd < 0)
			return error_system(errno, "cannot open %s", path);
		TRY(image_from_fd(fd, path, &image));
		if (arch_64_bit(image->arch) != ARCH_HOST)
			return error_new(ENOEXEC, "%s is for another architecture", path);
		if (search->arch && image->arch != search->arch)
			return error_new(ENOEXEC, "%s has another size of word", path);
		if (image->arch == ARCH_ARM)
			return error_new(ENOTSUP, "%s is 32-bit ARM code, which arm64 cannot probe",
					 path);
		TRY_ALLOC(vector_push(search->images, image));
		image = NULL;
	}
	search->found++;
	return NULL;
}

static struct error *add_path(struct search *search, const char *path)
{
	struct stat status;
	int located = search->pid ? file_locate_in_root(search->pid, path, &status)
				  : file_locate(path, &status);

	return add_located(search, located, &status, path);
}

/* A candidate that is missing, or is a linker's script, is passed over as the loader would. */
static struct error *unless_trivial(struct error *error)
{
	if (error && (error->code == ENOMEM || error->code == EMFILE))
		return error;
	error_free(error);
	return NULL;
}

/* "libc" is libc.so.6, libc-2.31.so or libc.musl-x86_64.so.1, and is not libcap or libc-client. */
static bool has_stem(const char *file, const char *stem)
{
	const char *rest = file + strlen(stem);

	return text_starts_with(file, stem) && strstr(file, ".so") &&
	       (!*rest || *rest == '.' || (*rest == '-' && isdigit((unsigned char)rest[1])));
}

/* bcc leaves out the "lib". musl's loader is its libc. */
static bool is_library(const char *path, const char *name)
{
	const char *file = text_basename(path);

	if (text_starts_with(file, "ld-musl-"))
		file = "libc.so";
	return has_stem(file, name) ||
	       (text_starts_with(file, "lib") && has_stem(file + strlen("lib"), name));
}

static bool is_meant(const char *mapped, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", (int)text_path_length(mapped), mapped);
	return strcmp(path, name) == 0 || strcmp(text_basename(path), name) == 0 ||
	       is_library(path, name);
}

/* map_files has the file that is in use, though an upgrade has put another at its path. */
static struct error *add_mapped(struct search *search)
{
	CLEANUP(proc_maps_deinit) struct proc_maps maps = { 0 };

	TRY(proc_maps_read(&maps, search->pid));
	vector_for_each(line, &maps.lines) {
		const struct mapping_event *mapping = &line->mapping;
		struct stat status;
		char link[80];
		int located;

		if (!line->is_code || (search->name ? !is_meant(mapping->path, search->name)
						    : !mapping->identity.inode))
			continue;
		if (search->seen) {
			uint64_t key = hash_pair(mapping->identity.device, mapping->identity.inode);

			if (map_get_number(search->seen, key))
				continue;
			TRY_ALLOC(map_set_number(search->seen, key, true));
		}
		snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, search->pid,
			 mapping->start, mapping->end);
		located = file_locate(link, &status);
		TRY(unless_trivial(located < 0
					   ? add_path(search, mapping->path)
					   : add_located(search, located, &status, mapping->path)));
	}
	return NULL;
}

static struct error *add_program(struct search *search)
{
	char link[32], target[PATH_MAX] = "";
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%u/exe", search->pid);
	if (readlink(link, target, sizeof(target) - 1) < 0)
		return error_system(errno, "cannot read %s", link);
	return add_located(search, file_locate(link, &status), &status, target);
}

static struct error *add_running(struct search *search, const struct probe_targets *targets)
{
	for (size_t i = 0; i < targets->pid_count; i++) {
		size_t found = search->found;

		search->pid = targets->pids[i];
		TRY(unless_trivial(*search->name ? add_mapped(search) : add_program(search)));
		if (search->found == found && search->name[0] == '/')
			TRY(unless_trivial(add_path(search, search->name)));
	}
	return NULL;
}

static struct error *consider(void *context, const char *path, bool *is_done)
{
	struct search *search = context;

	if (is_library(path, search->name))
		TRY(unless_trivial(add_path(search, path)));
	*is_done = search->found;
	return NULL;
}

static struct error *add_from_path(struct search *search, const char *program)
{
	struct command_search candidates = { program };

	search->pid = 0;
	while (!search->found && command_search_next(&candidates))
		TRY(unless_trivial(add_path(search, candidates.path)));
	return NULL;
}

static struct error *add_for_command(struct search *search, const char *command)
{
	CLEANUP(image_list_deinit) image_list programs = { 0 };

	if (!*search->name || strcmp(search->name, text_basename(command)) == 0)
		return add_from_path(search, command);
	TRY(add_from_path(&(struct search){ .images = &programs }, command));
	return loader_search(programs.count ? programs.items[0] : NULL, consider, search);
}

struct error *probe_files_find(const char *name, const struct probe_targets *targets,
			       image_list *images)
{
	struct search search = { name, images };
	bool is_path = strchr(name, '/');

	if (!targets->command)
		TRY(add_running(&search, targets));
	else if (!is_path)
		TRY(add_for_command(&search, targets->command));
	/* A library that a running process has yet to load. */
	if (!search.found && !is_path && search.pid)
		TRY(loader_search_system(search.pid, consider, &search));
	if (!search.found && !is_path && *name)
		TRY(add_from_path(&search, name));
	search.pid = 0;
	if (!search.found && (is_path || !access(name, F_OK)))
		return add_path(&search, name);
	if (search.found)
		return NULL;
	return error_new(
		ENOENT, "the targets have no library or program called '%s'\nGive its path.", name);
}

static struct error *consider_exact(void *context, const char *path, bool *is_done)
{
	struct search *search = context;

	if (!search->found && strcmp(text_basename(path), search->name) == 0)
		TRY(unless_trivial(add_path(search, path)));
	*is_done = search->found;
	return NULL;
}

struct needs {
	const struct image *image;
	image_list *images;
	size_t first; /* of those that belong to this program */
};

/* The loader takes a library that it has already, wherever it found that. */
static struct error *add_needed(void *context, const char *name, bool *is_done)
{
	const struct needs *needs = context;
	struct search search = { name, needs->images, .arch = needs->image->arch };

	if (strchr(name, '/'))
		return unless_trivial(add_path(&search, name));
	for (size_t i = needs->first; i < needs->images->count; i++) {
		if (strcmp(text_basename(needs->images->items[i]->path), name) == 0)
			return NULL;
	}
	return loader_search(needs->image, consider_exact, &search);
}

static struct error *add_all_for_command(const char *command, image_list *images)
{
	CLEANUP(image_list_deinit) image_list programs = { 0 };
	const size_t first = images->count;

	TRY(add_from_path(&(struct search){ .images = &programs }, command));
	if (!programs.count)
		return NULL;
	TRY(add_from_path(&(struct search){ .images = images }, command));
	TRY(loader_list_needed(programs.items[0], add_needed,
			       &(struct needs){ programs.items[0], images, first }));
	/* By index, since more are added meanwhile. */
	for (size_t i = first; i < images->count; i++)
		TRY(loader_list_needed(images->items[i], add_needed,
				       &(struct needs){ images->items[i], images, first }));
	return NULL;
}

struct error *probe_files_list(const struct probe_targets *targets, image_list *images)
{
	CLEANUP(map_deinit) struct map seen = { 0 };

	if (targets->command)
		return add_all_for_command(targets->command, images);
	for (size_t i = 0; i < targets->pid_count; i++)
		TRY(add_mapped(&(struct search){ NULL, images, targets->pids[i], .seen = &seen }));
	return NULL;
}
