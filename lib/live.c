/* The public calls that deal with processes: their mappings, snapshots and addresses. */
#include <errno.h>
#include <inttypes.h>

#include "bpf/record.h"
#include "lib/handle.h"
#include "sampler/bpf/bpf_record.h"

static struct error *check_pid(int pid, int lowest)
{
	return pid < lowest ? error_new(EINVAL, "%d is not a process id", pid) : NULL;
}

static struct error *follow(struct dwprof *dw, int pid)
{
	struct error *error;

	if (pid != DWPROF_ALL_PROCESSES)
		TRY(check_pid(pid, 1));
	error = resolver_follow(dw->resolver, pid > 0 ? (uint32_t)pid : WATCH_ALL);
	if (!error || (error->code != EACCES && error->code != EPERM))
		return error;
	/* The engine's advice is for the dwprof command. */
	error_free(error);
	return error_new(EACCES, "following processes takes root or CAP_PERFMON, and a kernel that "
				 "allows perf events");
}

int dwprof_follow(struct dwprof *dw, int pid)
{
	return dw ? handle_finish(dw, follow(dw, pid)) : handle_missing();
}

static struct error *map(struct dwprof *dw, int pid, const struct dwprof_mapping *given)
{
	struct dwprof_mapping told;
	struct mapping_event mapping;

	TRY(check_pid(pid, 0));
	TRY(handle_read_struct(&told, sizeof(told), given, "dwprof_mapping"));
	if (told.start >= told.end)
		return error_new(EINVAL, "a mapping from %#" PRIx64 " to %#" PRIx64 " is empty",
				 told.start, told.end);
	if (told.build_id_size && (!told.build_id || !told.path))
		return error_new(EINVAL, "a mapping with a build id needs its bytes and a path");
	mapping = (struct mapping_event){ told.start, told.end, told.file_offset,
					  .path = told.path ?: "//anon",
					  .kind = told.path ? FRAME_USER : FRAME_JIT };
	if (told.build_id_size)
		mapping.build_id = build_id_from(told.build_id, told.build_id_size);
	return resolver_tell(dw->resolver, pid, &mapping);
}

int dwprof_map(struct dwprof *dw, int pid, const struct dwprof_mapping *mapping)
{
	return dw ? handle_finish(dw, map(dw, pid, mapping)) : handle_missing();
}

int dwprof_unmap(struct dwprof *dw, int pid)
{
	if (!dw)
		return handle_missing();
	return handle_finish(dw, check_pid(pid, 0) ?: resolver_forget(dw->resolver, pid));
}

int dwprof_describe_runtimes(struct dwprof *dw, int map_fd)
{
	if (!dw)
		return handle_missing();
	return handle_finish(dw, resolver_describe(dw->resolver, map_fd, dw->pid_namespace));
}

/* Leaves *@bytes aligned, which a copy out of the ring need not be. */
static struct error *skip_fields(struct dwprof *dw, const uint8_t **bytes, size_t *size,
				 size_t fields_size)
{
	size_t offset = align_up(fields_size, DWPROF_RECORD_ALIGNMENT);

	if (fields_size > *size || offset > *size)
		return error_new(EINVAL,
				 "a record of %zu bytes has no snapshot after %zu of fields", *size,
				 fields_size);
	*bytes += offset;
	*size -= offset;
	if ((uintptr_t)*bytes % DWPROF_RECORD_ALIGNMENT == 0)
		return NULL;
	buffer_deinit(&dw->aligned);
	buffer_add(&dw->aligned, *bytes, *size);
	TRY_ALLOC(!dw->aligned.failed);
	*bytes = dw->aligned.bytes;
	return NULL;
}

static struct error *unwind(struct dwprof *dw, const uint8_t *bytes, size_t size,
			    size_t fields_size, const struct dwprof_sample **sample)
{
	struct bpf_sample decoded;
	bool is_visible;

	if (!bytes || !sample)
		return error_new(EINVAL, "dwprof_unwind() needs a record and a place for a sample");
	*sample = NULL;
	TRY(skip_fields(dw, &bytes, &size, fields_size));
	TRY(bpf_record_decode(bytes, size, &decoded));
	is_visible = bpf_sample_enter_namespace(&decoded, dw->pid_namespace);
	decoded.event.sample.has_foreign_ids = !is_visible;
	TRY(resolver_take(dw->resolver, &decoded.event));
	if (!is_visible)
		dw->result.sample.pid = dw->result.sample.tid = 0;
	dw->result.sample.comm = memcpy(dw->comm, decoded.comm, sizeof(dw->comm));
	*sample = &dw->result.sample;
	return NULL;
}

int dwprof_unwind(struct dwprof *dw, const void *data, size_t size, size_t fields_size,
		  const struct dwprof_sample **sample)
{
	return dw ? handle_finish(dw, unwind(dw, data, size, fields_size, sample))
		  : handle_missing();
}

static struct error *find_first_return(uint64_t flags, uint32_t *index)
{
	if (flags && flags != DWPROF_NAME_ALL_RETURNS && flags != DWPROF_NAME_NO_RETURNS)
		return error_new(EINVAL, "dwprof_name() does not take the flags %#" PRIx64, flags);
	*index = flags == DWPROF_NAME_NO_RETURNS ? UINT32_MAX : !flags;
	return NULL;
}

static struct error *name(struct dwprof *dw, int pid, const uint64_t *addresses, size_t count,
			  const struct dwprof_name_opts *given, const struct dwprof_frame **frames)
{
	struct event event = { EVENT_SAMPLE, pid,
			       .sample = { .user_chain = addresses,
					   .chain_kind = CHAIN_TO_NAME,
					   .addresses = addresses } };
	struct sample *sample = &event.sample;
	struct dwprof_name_opts opts;

	if (!frames || (count && !addresses))
		return error_new(EINVAL, "dwprof_name() needs addresses and a place for frames");
	*frames = NULL;
	TRY(handle_read_struct(&opts, sizeof(opts), given, "dwprof_name_opts"));
	TRY(find_first_return(opts.flags, &sample->first_return));
	event.time_ns = opts.time_ns;
	for (; sample->user_depth < count && addresses[sample->user_depth]; sample->user_depth++) {
		if (sample->user_depth == STACK_MAX_DEPTH)
			return error_new(E2BIG, "dwprof_name() takes at most %d addresses at once",
					 STACK_MAX_DEPTH);
	}
	TRY(resolver_take(dw->resolver, &event));
	*frames = dw->result.sample.frames;
	return NULL;
}

int dwprof_name(struct dwprof *dw, int pid, const uint64_t *addresses, size_t count,
		const struct dwprof_name_opts *opts, const struct dwprof_frame **frames)
{
	if (!dw)
		return handle_missing();
	return handle_finish(dw, name(dw, pid, addresses, count, opts, frames))
		       ?: (int)dw->result.frames.count;
}
