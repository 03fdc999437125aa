#include "pipeline/unwind/kernel_frames.h"

static struct error *map_kernel_code(struct kernel_frames *self, const struct mapping_event *code)
{
	if (!self->space)
		self->space = space_new(&self->last_tag);
	TRY_ALLOC(self->space);
	/* Code in no mapping goes with the kernel itself, whose mapping has only its main text. */
	if (strcmp(code->module->path, MODULE_KERNEL) == 0)
		self->kernel = code->module;
	return space_map(&self->space, &(struct mapping){ .start = code->start,
							  .end = code->end,
							  .kind = FRAME_KERNEL,
							  .module = code->module });
}

static struct frame *kernel_frame(const struct kernel_frames *self, uint64_t address,
				  bool is_return)
{
	const struct mapping *mapping = self->space ? space_find(self->space, address) : NULL;

	return catalog_frame(self->catalog,
			     &(struct frame){ .module = mapping ? mapping->module : self->kernel,
					      .offset = address,
					      .kind = FRAME_KERNEL,
					      .method = FOUND_BY_KERNEL,
					      .is_return = is_return });
}

struct error *kernel_frames_prepend(struct kernel_frames *self, struct sample *sample)
{
	struct stack *stack = &sample->stack;
	struct frame **frames;

	if (!self->kernel)
		self->kernel = catalog_module(self->catalog, MODULE_KERNEL, NULL);
	TRY_ALLOC(self->kernel &&
		  vector_reserve(&self->frames, (size_t)sample->kernel_depth + stack->depth));
	frames = self->frames.items;
	for (uint32_t i = 0; i < sample->kernel_depth; i++) {
		uint64_t address = sample->kernel_chain[i] | self->signature_bits;

		frames[i] =
			kernel_frame(self, address, i > 0 && sample->chain_kind != CHAIN_OF_CALLS);
		TRY_ALLOC(frames[i]);
	}
	for (uint32_t i = 0; i < stack->depth; i++)
		frames[sample->kernel_depth + i] = stack->frames[i];
	stack->frames = frames;
	stack->depth += sample->kernel_depth;
	return NULL;
}

struct error *kernel_frames_follow(struct kernel_frames *self, const struct event *event)
{
	const struct header *header = &event->header;

	if (event->type == EVENT_MAPPING && event->mapping.kind == FRAME_KERNEL)
		return map_kernel_code(self, &event->mapping);
	/* A kernel address has ones wherever a signature can be. */
	if (event->type == EVENT_HEADER && header->arch == ARCH_ARM64 && header->pointer_auth_mask)
		self->signature_bits = header->pointer_auth_mask | ARM64_TAG_BITS;
	return NULL;
}

void kernel_frames_deinit(struct kernel_frames *self)
{
	space_release(self->space);
	vector_deinit(&self->frames);
}
