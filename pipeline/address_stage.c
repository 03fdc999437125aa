#include "pipeline/address_stage.h"

#include "modules/space.h"

/* Where a module was last found, which holds while the space has the same tag. */
struct placement {
	uint64_t tag;
	struct mapping mapping;
};

struct address_stage {
	struct stage stage;
	uint32_t max_depth;
	VECTOR(struct placement) placements; /* by a module's id */
	VECTOR(uint64_t) addresses;
};

static bool holds(const struct mapping *mapping, const struct frame *frame)
{
	return mapping->module == frame->module &&
	       frame_code_offset(frame) - mapping->file_offset < mapping->end - mapping->start;
}

static bool place(struct placement *placement, const struct space *space, const struct frame *frame)
{
	if (placement->tag == space->tag && holds(&placement->mapping, frame))
		return true;
	space_for_each(mapping, space) {
		if (holds(mapping, frame)) {
			*placement = (struct placement){ space->tag, *mapping };
			return true;
		}
	}
	return false;
}

/* A file can be mapped twice, and a chain says in which of the two its leaf is. */
static void prefer_sampled_mapping(struct placement *placement, const struct sample *sample)
{
	const struct mapping *mapping =
		sample->user_depth ? space_find(sample->space, sample->user_chain[0]) : NULL;

	if (mapping)
		*placement = (struct placement){ sample->space->tag, *mapping };
}

static struct error *find_addresses(struct address_stage *self, struct sample *sample)
{
	uint32_t depth = MIN(sample->stack.depth, self->max_depth);

	TRY_ALLOC(vector_extend(&self->addresses, depth));
	for (uint32_t i = 0; i < depth; i++) {
		const struct frame *frame = sample->stack.frames[i];
		struct placement *placement;

		self->addresses.items[i] = frame->offset;
		if (frame->kind != FRAME_USER || !sample->space)
			continue;
		TRY_ALLOC(vector_extend(&self->placements, (size_t)frame->module->id + 1));
		placement = &self->placements.items[frame->module->id];
		if (!i)
			prefer_sampled_mapping(placement, sample);
		if (place(placement, sample->space, frame))
			self->addresses.items[i] +=
				placement->mapping.start - placement->mapping.file_offset;
	}
	sample->addresses = self->addresses.items;
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	if (event->type == EVENT_SAMPLE && !event->sample.addresses)
		TRY(find_addresses(container_of(stage, struct address_stage, stage),
				   &event->sample));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct address_stage *self = container_of(stage, struct address_stage, stage);

	vector_deinit(&self->placements);
	vector_deinit(&self->addresses);
	free(self);
}

struct stage *address_stage_new(uint32_t max_depth)
{
	return STAGE_NEW(struct address_stage, .stage = { .take = take, .free = free_stage },
			 .max_depth = max_depth);
}
