#include "sampler/bpf/bpf_objects.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "bpf/walker.h"
#include "core/text.h"
#include "sampler/bpf/calibration.h"
#include "sampler/bpf/kernel_types.h"
#include "sampler/bpf/walker_calls.h"

/* See WRITER_PROGRAM in bpf/common.bpf.h. */
#define WRITER_SUFFIX "_writer"
#define OWN_PREFIX "own_"

DEFINE_OWNED(struct bpf_object, bpf_object__close)

int bpf_objects_map_fd(const struct bpf_objects *objects, const char *name)
{
	vector_for_each(opened, &objects->opened) {
		const struct bpf_map *map = bpf_object__find_map_by_name(opened->object, name);

		if (map)
			return bpf_map__fd(map);
	}
	return -1;
}

/* Before Linux 5.11, maps count as locked memory. libbpf lifts the limit there, if it may. */
static bool is_denied_for_memory(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY &&
	       libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_ktime_get_coarse_ns,
				       NULL) == 0 &&
	       libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) > 0;
}

static struct error *load_error(int code)
{
	if (code == EPERM && is_denied_for_memory())
		return error_new(ENOBUFS, "this user may not lock the memory for BPF's maps\n"
					  "Raise `ulimit -l`, or add CAP_SYS_RESOURCE.");
	if (code == EPERM)
		return error_new(code, "this user may not load BPF programs\n"
				       "Run dwprof with sudo, or with CAP_BPF and CAP_PERFMON.");
	if (code == EMFILE || code == ENOMEM)
		return error_system(code, "cannot load the BPF program");
	return error_new(code,
			 "the kernel refused the BPF program: %s\n"
			 "It needs Linux 5.10 or later. Add -v to see why.",
			 strerror(code));
}

static struct error *open_image(const struct opened_object *from, uint32_t walkers,
				struct bpf_object **object)
{
	const size_t size = (uintptr_t)from->image.end - (uintptr_t)from->image.start;
	OWNED(free) void *copy = malloc(size);
	LIBBPF_OPTS(bpf_object_open_opts, how, .object_name = "dwprof");
	char types_path[32];

	TRY_ALLOC(copy);
	walker_calls_cut(memcpy(copy, from->image.start, size), walkers);
	snprintf(types_path, sizeof(types_path), "/proc/self/fd/%d", from->types_fd);
	how.btf_custom_path = from->types_fd >= 0 ? types_path : NULL;
	*object = bpf_object__open_mem(copy, size, &how);
	if (!*object ||
	    bpf_map__set_initial_value(bpf_object__find_map_by_name(*object, WALKER_MASK_SECTION),
				       &walkers, sizeof(walkers)))
		return error_system(errno, "cannot open the BPF program");
	return NULL;
}

static struct error *calibrate(struct kernel_layout *layout)
{
	OWNED(error_free) struct error *error = calibration_run(layout);

	if (!error)
		return NULL;
	if (error->code != ENOTSUP)
		return load_error(error->code);
	return error_new(ENOTSUP,
			 "this kernel has no BTF, and %s\n"
			 "Build it with CONFIG_DEBUG_INFO_BTF.",
			 error->message);
}

/*
 * libbpf is told the path of the types before they can be chosen, so they take the place of the
 * file that it leads to. If no excerpt of the kernel's BTF can be made, the whole will do.
 */
static struct error *choose_types(struct bpf_objects *objects, const struct opened_object *opened)
{
	const struct btf *wanted = bpf_object__btf(opened->object);
	OWNED(close) int fd = -1;

	if (objects->layout.count)
		TRY(kernel_layout_describe(&objects->layout, wanted, &fd));
	else
		error_free(kernel_types_excerpt(KERNEL_TYPES_PATH, wanted, &fd));
	if (fd >= 0)
		dup3(fd, opened->types_fd, O_CLOEXEC);
	return NULL;
}

static int open_types(const struct bpf_objects *objects)
{
	return objects->layout.count ? memfd_create("no types yet", MFD_CLOEXEC)
				     : open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
}

/* An object keeps its constants and its maps named own_*, and shares the rest with earlier ones. */
static struct error *share_maps(const struct bpf_objects *objects, struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const char *name = bpf_map__name(map);
		bool is_own = strstr(name, ".rodata") || text_starts_with(name, OWN_PREFIX);
		int fd = is_own ? -1 : bpf_objects_map_fd(objects, name);

		if (fd >= 0 && bpf_map__reuse_fd(map, fd))
			return error_system(errno, "cannot share the BPF map %s", name);
	}
	return NULL;
}

struct error *bpf_objects_open(struct bpf_objects *objects, struct bpf_image image,
			       struct bpf_object **object)
{
	struct opened_object *opened;
	int known_fd = -1;

	if (!objects->opened.count && !kernel_types_exist())
		TRY(calibrate(&objects->layout));
	vector_for_each(earlier, &objects->opened) {
		if (earlier->image.start == image.start)
			known_fd = earlier->types_fd;
	}
	TRY_ALLOC(vector_push(&objects->opened, (struct opened_object){ .image = image }));
	opened = &objects->opened.items[objects->opened.count - 1];
	opened->types_fd =
		known_fd >= 0 ? fcntl(known_fd, F_DUPFD_CLOEXEC, 0) : open_types(objects);
	TRY(open_image(opened, objects->walkers, &opened->object));
	if (known_fd < 0)
		TRY(choose_types(objects, opened));
	*object = opened->object;
	return share_maps(objects, *object);
}

static bool is_loaded_writer(const struct bpf_program *program)
{
	return bpf_program__autoload(program) &&
	       text_ends_with(bpf_program__name(program), WRITER_SUFFIX);
}

int bpf_object_writer_array(struct bpf_object *object, const struct bpf_program *stub)
{
	char name[64];

	snprintf(name, sizeof(name), OWN_PREFIX "%s" WRITER_SUFFIX, bpf_program__name(stub));
	return bpf_object__find_map_fd_by_name(object, name);
}

/* If the writer has a stub, makes that jump to the program that its descriptor has now. */
static struct error *install(struct bpf_object *object, const struct bpf_program *writer)
{
	const int key = 0, fd = bpf_program__fd(writer);
	const struct bpf_map *array;
	char name[64];

	snprintf(name, sizeof(name), OWN_PREFIX "%s", bpf_program__name(writer));
	array = bpf_object__find_map_by_name(object, name);
	if (array && bpf_map_update_elem(bpf_map__fd(array), &key, &fd, BPF_ANY))
		return error_system(errno, "cannot install the BPF program %s",
				    bpf_program__name(writer));
	return NULL;
}

struct error *bpf_object_load_chosen(struct bpf_object *object)
{
	struct bpf_program *program, *writer;
	char name[64];

	bpf_object__for_each_program(program, object) {
		snprintf(name, sizeof(name), "%s" WRITER_SUFFIX, bpf_program__name(program));
		writer = bpf_object__find_program_by_name(object, name);
		if (writer)
			bpf_program__set_autoload(writer, bpf_program__autoload(program));
	}
	if (bpf_object__load(object))
		return load_error(errno);
	bpf_object__for_each_program(program, object) {
		if (is_loaded_writer(program))
			TRY(install(object, program));
	}
	return NULL;
}

static bool has_writer(const struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (is_loaded_writer(program))
			return true;
	}
	return false;
}

/* Two copies of an image have their maps and their programs in the same order. */
static struct error *reload(const struct opened_object *old, uint32_t walkers)
{
	OWNED(bpf_object__close) struct bpf_object *copy = NULL;
	struct bpf_program *program, *old_program = NULL;
	struct bpf_map *map, *old_map = NULL;

	TRY(open_image(old, walkers, &copy));
	bpf_object__for_each_map(map, copy) {
		old_map = bpf_object__next_map(old->object, old_map);
		if (strcmp(bpf_map__name(map), WALKER_MASK_SECTION) != 0 &&
		    bpf_map__reuse_fd(map, bpf_map__fd(old_map)))
			return error_system(errno, "cannot share a BPF map");
	}
	bpf_object__for_each_program(program, copy) {
		old_program = bpf_object__next_program(old->object, old_program);
		bpf_program__set_autoload(program, is_loaded_writer(old_program));
	}
	if (bpf_object__load(copy))
		return load_error(errno);
	/* The old descriptors come to stand for the new programs, so the copy need not be kept. */
	bpf_object__for_each_program(program, copy) {
		old_program =
			bpf_object__find_program_by_name(old->object, bpf_program__name(program));
		if (!is_loaded_writer(program))
			continue;
		if (dup3(bpf_program__fd(program), bpf_program__fd(old_program), O_CLOEXEC) < 0)
			return error_system(errno, "cannot replace a BPF program");
		TRY(install(old->object, old_program));
	}
	return NULL;
}

/* A failure ends no recording, since the old programs go on. */
static void *run_reloader(void *argument)
{
	const struct bpf_objects *objects = argument;
	OWNED(error_free) struct error *error = NULL;

	vector_for_each(opened, &objects->opened) {
		if (!error && has_writer(opened->object))
			error = reload(opened, objects->walkers);
	}
	if (error)
		notes_add(objects->notes, "a runtime's functions are not shown: %s",
			  error->message);
	return NULL;
}

static void join_reloader(struct bpf_objects *objects)
{
	if (TAKE(objects->has_reloader))
		pthread_join(objects->reloader, NULL);
}

void bpf_objects_add_walker(struct bpf_objects *objects, uint32_t number)
{
	if (objects->walkers & BIT(number))
		return;
	join_reloader(objects);
	objects->walkers |= BIT(number);
	objects->has_reloader = !pthread_create(&objects->reloader, NULL, run_reloader, objects);
	if (!objects->has_reloader)
		run_reloader(objects);
}

void bpf_objects_deinit(struct bpf_objects *objects)
{
	join_reloader(objects);
	vector_for_each(opened, &objects->opened) {
		bpf_object__close(opened->object);
		close_cleanup(&opened->types_fd);
	}
	vector_deinit(&objects->opened);
}
