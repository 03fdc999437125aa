/*
 * perf lists build ids only for the files that samples hit, and for none in a pipe or when it is
 * killed. For the others, the file at the path stands in unless there is reason to doubt it.
 */
#include <errno.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/text.h"
#include "modules/apk.h"
#include "modules/file.h"
#include "modules/jit/jit.h"
#include "modules/vdso.h"
#include "pipeline/replay/stages.h"

/* A perf map may be this much newer than the recording: Java writes one on request or at exit. */
#define LATE_MAP_S 3600

/* A library inside an archive. */
struct member {
	const struct module *module; /* NULL if the mapping is of no such thing */
	uint64_t offset;
};

struct identify_stage {
	struct stage stage;
	const struct pipeline *pipeline;
	const struct perf_metadata *metadata;
	uint64_t written_ns;
	struct map modules; /* what was found for each interned path, even if that is no build id */
	struct map members; /* by the hash of a path and an offset: struct member */
	bool has_seen_vdso;
};

/* A file that a killed perf left says nothing of its machine. */
static bool may_be_our_machine(const struct perf_metadata *metadata)
{
	const char *hostname = metadata->header.hostname;
	struct utsname system;

	if (metadata->is_simpleperf)
		return false;
	return !*hostname || perf_is_of_our_kernel(metadata) ||
	       (uname(&system) == 0 && strcmp(system.nodename, hostname) == 0);
}

static bool is_what_was_mapped(const struct identify_stage *identify,
			       const struct mapping_event *mapping)
{
	struct stat status;

	if (stat(mapping->path, &status) != 0 ||
	    (status.st_ino != mapping->identity.inode && !may_be_our_machine(identify->metadata)))
		return false;
	if (!identify->written_ns ||
	    status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec <= identify->written_ns)
		return true;
	notes_add(identify->pipeline->options.search.notes,
		  "%s is newer than the recording, which has no build id for it, and is not used: "
		  "--symfs / would use it",
		  mapping->path);
	return false;
}

static struct error *read_build_id(const char *path, struct build_id *id)
{
	OWNED(image_release) struct image *image = NULL;
	OWNED(error_free) struct error *error = apk_open_path(path, &image);

	if (!error)
		*id = image->build_id;
	return error && error->code == ENOMEM ? TAKE(error) : NULL;
}

static struct error *find_build_id(const struct identify_stage *identify,
				   const struct mapping_event *mapping, struct build_id *id)
{
	const char *symfs = identify->pipeline->options.search.symfs;
	CLEANUP(buffer_deinit) struct buffer path = { 0 };

	if (symfs) {
		buffer_printf(&path, "%s%s", symfs, mapping->path);
		TRY(read_build_id(buffer_string(&path), id));
	}
	if (!id->size && is_what_was_mapped(identify, mapping))
		TRY(read_build_id(mapping->path, id));
	return NULL;
}

static struct error *find_member(struct catalog *catalog, const char *archive,
				 const struct mapping_event *mapping, struct member *found)
{
	CLEANUP(zip_deinit) struct zip zip = { 0 };
	CLEANUP(buffer_deinit) struct buffer path = { 0 };
	OWNED(image_release) struct image *image = NULL;
	OWNED(close) int fd = file_open(archive);
	OWNED(error_free) struct error *error = zip_init(&zip, fd, archive);
	struct zip_member member;

	if (!error && zip_find_offset(&zip, mapping->file_offset, &member)) {
		apk_member_path(&path, mapping->path, &member);
		error = apk_open_member(&zip, &member, buffer_string(&path), &image);
		found->offset = member.offset;
	}
	if (!image)
		return error && error->code == ENOMEM ? TAKE(error) : NULL;
	found->module = catalog_module(catalog, image->path, &image->build_id);
	TRY_ALLOC(found->module);
	return NULL;
}

static struct error *search_member(const struct identify_stage *identify,
				   const struct mapping_event *mapping, struct member *found)
{
	const char *symfs = identify->pipeline->options.search.symfs;
	struct catalog *catalog = identify->pipeline->catalog;
	CLEANUP(buffer_deinit) struct buffer path = { 0 };
	struct member here = { 0 };

	if (symfs) {
		buffer_printf(&path, "%s%s", symfs, mapping->path);
		TRY(find_member(catalog, buffer_string(&path), mapping, found));
	}
	if (!found->module)
		TRY(find_member(catalog, mapping->path, mapping, &here));
	if (here.module && is_what_was_mapped(identify, mapping))
		*found = here;
	return NULL;
}

/* The kernel names only the archive. simpleperf mostly rewrites the record as this does. */
static struct error *identify_member(struct identify_stage *identify, struct mapping_event *mapping)
{
	uint64_t key =
		XXH3_64bits_withSeed(mapping->path, strlen(mapping->path), mapping->file_offset);
	struct member *member = map_get(&identify->members, key);

	if (!member) {
		OWNED(free) struct member *fresh = calloc(1, sizeof(*fresh));

		TRY_ALLOC(fresh && map_set(&identify->members, key, fresh));
		member = TAKE(fresh);
		TRY(search_member(identify, mapping, member));
	}
	if (member->module) {
		mapping->path = member->module->path;
		mapping->build_id = member->module->build_id;
		mapping->file_offset -= member->offset;
	}
	return NULL;
}

static struct error *identify_file(struct identify_stage *identify, struct mapping_event *mapping)
{
	struct catalog *catalog = identify->pipeline->catalog;
	const char *path = catalog_string(catalog, mapping->path);
	const struct module *module = map_get(&identify->modules, (uintptr_t)path);

	TRY_ALLOC(path);
	if (!module) {
		struct build_id id = { 0 };

		TRY(find_build_id(identify, mapping, &id));
		module = catalog_module(catalog, path, &id);
		TRY_ALLOC(module && map_set(&identify->modules, (uintptr_t)path, module));
	}
	mapping->build_id = module->build_id;
	return !mapping->build_id.size && mapping->file_offset ? identify_member(identify, mapping)
							       : NULL;
}

/* Our own vdso serves if it is the same. Otherwise perf's build-id cache may have a copy. */
static struct error *offer_vdso(struct identify_stage *identify, const struct event *event)
{
	const struct build_id *recorded = &event->mapping.build_id;
	const struct perf_metadata *metadata = identify->metadata;
	struct event code = { .type = EVENT_CODE, .time_ns = event->time_ns };
	OWNED(image_release) struct image *image = NULL;
	OWNED(error_free) struct error *error = vdso_open(&image);
	const struct module *module;

	if (error)
		return error->code == ENOMEM ? TAKE(error) : NULL;
	if (recorded->size ? !build_id_equal(recorded, &image->build_id)
			   : *metadata->header.kernel_release && !perf_is_of_our_kernel(metadata))
		return NULL;
	module = catalog_module(identify->pipeline->catalog, MODULE_VDSO, &image->build_id);
	TRY_ALLOC(module && map_set(&identify->modules, (uintptr_t)module->path, module));
	code.code = (struct code_event){ module, 0, image->memory, image->file_size };
	return stage_pass(&identify->stage, &code);
}

static struct error *identify_vdso(struct identify_stage *identify, struct event *event)
{
	const char *path = catalog_string(identify->pipeline->catalog, MODULE_VDSO);
	const struct module *module;

	/* Old kernels give the address as the offset. */
	event->mapping.file_offset = 0;
	if (!vdso_is_ours(&event->mapping))
		return NULL;
	if (!identify->has_seen_vdso)
		TRY(offer_vdso(identify, event));
	identify->has_seen_vdso = true;
	module = map_get(&identify->modules, (uintptr_t)path);
	if (module)
		event->mapping.build_id = module->build_id;
	return NULL;
}

/* A process that is still there tells its user and its namespaces. */
static struct jit_origin *find_origin(const struct identify_stage *identify, uint32_t pid)
{
	OWNED(jit_origin_free) struct jit_origin *running = jit_origin_note(pid, NULL);
	int64_t written_s = (int64_t)(identify->written_ns / NS_PER_S);
	struct jit_origin *origin;

	if (running && !running->is_gone && (!written_s || running->start_s <= written_s))
		return TAKE(running);
	origin = jit_origin_assume(pid, NULL);
	if (origin && written_s)
		origin->end_s = written_s + LATE_MAP_S;
	return origin;
}

static struct error *offer_jit_files(const struct identify_stage *identify, struct event *event)
{
	const struct process *process =
		process_table_find(&identify->pipeline->tracker->processes, event->pid);
	struct mapping_event *mapping = &event->mapping;
	bool is_marker = jitdump_is_marker(mapping->path);
	struct jit_origin *origin;
	struct stat status;

	if (!may_be_our_machine(identify->metadata) ||
	    (!is_marker && (mapping->kind != FRAME_JIT || (process && process->jit))))
		return NULL;
	mapping->jit_origin = origin = find_origin(identify, event->pid);
	TRY_ALLOC(origin);
	if (is_marker)
		jit_origin_locate_dump(origin, event);
	/* This is the very file that the process mapped, so it tells whose that was. */
	if (origin->end_s && origin->dump >= 0 && fstat(origin->dump, &status) == 0)
		origin->users[1] = status.st_uid;
	return NULL;
}

static struct error *pass_mapping(struct identify_stage *identify, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	struct error *error;

	if (mapping->kind == FRAME_USER && !mapping->build_id.size &&
	    !identify->metadata->is_simpleperf && text_starts_with(mapping->path, "/memfd:"))
		mapping->kind = FRAME_JIT;
	mapping->has_runtime = runtime_owns_file(mapping->path);
	TRY(offer_jit_files(identify, event));
	error = stage_pass(&identify->stage, event);
	jit_origin_free(TAKE(mapping->jit_origin));
	return error;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct identify_stage *identify = container_of(stage, struct identify_stage, stage);
	struct mapping_event *mapping = &event->mapping;

	if (event->type == EVENT_MAPPING && mapping->kind == FRAME_USER) {
		if (strcmp(mapping->path, MODULE_VDSO) == 0)
			TRY(identify_vdso(identify, event));
		else if (!mapping->build_id.size && mapping->path[0] == '/' &&
			 !jitdump_is_marker(mapping->path))
			TRY(identify_file(identify, mapping));
	}
	return event->type == EVENT_MAPPING ? pass_mapping(identify, event)
					    : stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct identify_stage *identify = container_of(stage, struct identify_stage, stage);

	map_for_each(slot, &identify->members)
		free(slot->pointer);
	map_deinit(&identify->members);
	map_deinit(&identify->modules);
	free(identify);
}

struct stage *identify_stage_new(const struct pipeline *pipeline,
				 const struct perf_metadata *metadata, uint64_t written_ns)
{
	return STAGE_NEW(struct identify_stage, .stage = { .take = take, .free = free_stage },
			 .pipeline = pipeline, .metadata = metadata, .written_ns = written_ns);
}
