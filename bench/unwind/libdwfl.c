/* libdwfl's unwinder at its best: one session for each space, kept from snapshot to snapshot. */
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "bench/unwind/contender.h"
#include "core/map.h"

#define ANY_TID 1

struct sessions {
	struct map by_space;
	const struct snapshot *snapshot; /* the one being unwound */
};

static pid_t next_thread(Dwfl *dwfl, void *sessions, void **thread)
{
	if (*thread)
		return 0;
	*thread = sessions;
	return ANY_TID;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *argument)
{
	const struct sessions *sessions = argument;

	return snapshot_read(sessions->snapshot, address, sizeof(*value), value) == SNAPSHOT_READ;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
	const struct sessions *sessions = argument;

	return dwfl_thread_state_registers(thread, 0, X86_64_RIP + 1,
					   sessions->snapshot->registers);
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* A descriptor of the image's bytes for libdwfl to own, or -1. */
static int copy_descriptor(const struct image *image)
{
	CLEANUP(close_cleanup) int fd = -1;

	if (image->fd >= 0)
		return fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	fd = memfd_create("image", MFD_CLOEXEC);
	if (fd < 0 || write(fd, image->memory, image->file_size) != (ssize_t)image->file_size)
		return -1;
	return take_fd(&fd);
}

static struct error *report_module(Dwfl *dwfl, struct store *store, const struct mapping *mapping)
{
	const char *path = mapping->module->path;
	OWNED(image_release) struct image *image = NULL;
	CLEANUP(close_cleanup) int fd = -1;

	TRY(store_find(store, mapping->module, &image));
	if (!image)
		return NULL;
	fd = copy_descriptor(image);
	if (fd < 0)
		return error_system(errno, "cannot open %s again", path);
	if (!dwfl_report_elf(dwfl, path, path, fd, corpus_load_bias(mapping, image), true))
		return error_new(EINVAL, "libdwfl refuses %s: %s", path, dwfl_errmsg(-1));
	take_fd(&fd);
	return NULL;
}

DEFINE_OWNED(Dwfl, dwfl_end)

static struct error *add_session(struct sessions *sessions, struct store *store,
				 const struct space *space)
{
	static const Dwfl_Callbacks files = { .find_debuginfo = find_no_debug_file };
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = set_registers,
	};
	OWNED(dwfl_end) Dwfl *dwfl = dwfl_begin(&files);
	const struct module *last = NULL;

	TRY_ALLOC(dwfl);
	space_for_each(mapping, space) {
		if (mapping->kind == FRAME_USER && mapping->module != last)
			TRY(report_module(dwfl, store, mapping));
		last = mapping->module;
	}
	dwfl_report_end(dwfl, NULL, NULL);
	/* This fails early in an exec, when nothing is mapped. Such stacks count as shorter. */
	dwfl_attach_state(dwfl, NULL, ANY_TID, &threads, sessions);
	TRY_ALLOC(map_set(&sessions->by_space, (uintptr_t)space, dwfl));
	dwfl = NULL;
	return NULL;
}

static struct error *open_sessions(struct corpus *corpus, void **state)
{
	struct sessions *sessions = *state = calloc(1, sizeof(*sessions));

	TRY_ALLOC(sessions);
	vector_for_each(capture, &corpus->captures) {
		if (capture->snapshot.arch != ARCH_X86_64)
			return error_new(ENOTSUP, "only x86-64 snapshots can be given to libdwfl");
		if (!map_get(&sessions->by_space, (uintptr_t)capture->space))
			TRY(add_session(sessions, corpus->store, capture->space));
	}
	return NULL;
}

static int add_frame(Dwfl_Frame *frame, void *argument)
{
	struct trace *trace = argument;

	if (trace->depth == ARRAY_SIZE(trace->addresses) ||
	    !dwfl_frame_pc(frame, &trace->addresses[trace->depth], NULL))
		return DWARF_CB_ABORT;
	trace->depth++;
	return DWARF_CB_OK;
}

static int walk_thread(Dwfl_Thread *thread, void *trace)
{
	/* An error is only the end of the stack. */
	dwfl_thread_getframes(thread, add_frame, trace);
	return DWARF_CB_OK;
}

static struct error *unwind(void *state, const struct capture *capture, struct trace *trace)
{
	struct sessions *sessions = state;

	sessions->snapshot = &capture->snapshot;
	trace->depth = 0;
	dwfl_getthreads(map_get(&sessions->by_space, (uintptr_t)capture->space), walk_thread,
			trace);
	return NULL;
}

static void close_sessions(void *state)
{
	struct sessions *sessions = state;

	map_for_each(slot, &sessions->by_space)
		dwfl_end(slot->pointer);
	map_deinit(&sessions->by_space);
	free(sessions);
}

const struct contender libdwfl_contender = { "libdwfl", open_sessions, unwind, close_sessions };
