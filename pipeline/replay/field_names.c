#include "pipeline/replay/field_names.h"

#include "modules/running_kernel.h"
#include "symbols/kallsyms.h"

struct field_names {
	struct stage stage;
	struct kernel_names names;
	struct notes *notes;
	const char *path;
	uint64_t sampled_text; /* the address of _text */
	struct build_id sampled_build;
	bool has_looked;
	struct kallsyms kallsyms;
};

static bool is_running(const struct field_names *self)
{
	const struct mapping_event running = running_kernel_mapping();

	return running.file_offset && running.file_offset == self->sampled_text &&
	       build_id_equal(&running.build_id, &self->sampled_build);
}

/* The list is slow to read, and most formats have no use for it. */
static void load(struct field_names *self)
{
	OWNED(error_free) struct error *error = NULL;

	self->has_looked = true;
	if (self->path || is_running(self))
		error = kallsyms_load(&self->kallsyms,
				      self->path ? self->path : KALLSYMS_LIVE_PATH);
	if (error)
		notes_add(self->notes, "fields show addresses, not functions: %s", error->message);
}

static const char *find(struct kernel_names *names, uint64_t *address)
{
	struct field_names *self = container_of(names, struct field_names, names);
	const struct kernel_function *function;

	if (!self->has_looked)
		load(self);
	function = kallsyms_find(&self->kallsyms, *address);
	if (!function)
		return NULL;
	*address = function->start;
	return function->name;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct field_names *self = container_of(stage, struct field_names, stage);

	if (event->type == EVENT_MAPPING && event->mapping.kind == FRAME_KERNEL &&
	    strcmp(event->mapping.module->path, MODULE_KERNEL) == 0) {
		self->sampled_text = event->mapping.file_offset;
		self->sampled_build = event->mapping.module->build_id;
	}
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct field_names *self = container_of(stage, struct field_names, stage);

	kallsyms_deinit(&self->kallsyms);
	free(self);
}

struct stage *field_names_stage_new(const char *kallsyms_path, struct notes *notes)
{
	return STAGE_NEW(struct field_names, .stage = { .take = take, .free = free_stage },
			 .names.find = find, .path = kallsyms_path, .notes = notes);
}

struct kernel_names *field_names_of(struct stage *stage)
{
	return &container_of(stage, struct field_names, stage)->names;
}
