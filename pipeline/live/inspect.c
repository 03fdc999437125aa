#include "pipeline/live/inspect.h"

#include "modules/space.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/opener.h"
#include "unwind/abi.h"

/* Makes stacks of libunwind's chains as they are. The unwind stage would cut what it doubts. */
struct chain_stage {
	struct stage stage;
	struct catalog *catalog;
	VECTOR(struct frame *) frames;
};

/* Around a signal's frame, an address is not a return address. */
static bool follows_call(const struct mapping *mapping, uint64_t offset)
{
	const struct abi *abi = mapping->image ? abi_of(mapping->image->arch) : NULL;
	const struct code code = { .image = mapping->image, .end = UINT64_MAX };
	uint64_t address;

	return !abi || !image_address_of(mapping->image, offset, &address) ||
	       abi->follows_call(&code, address);
}

static struct frame *frame_at(struct catalog *catalog, const struct space *space, uint64_t address,
			      bool is_leaf)
{
	const struct mapping *mapping = space_find(space, address - !is_leaf);
	struct frame key = { .offset = address,
			     .kind = FRAME_UNMAPPED,
			     .method = is_leaf ? FOUND_IN_REGISTERS : FOUND_BY_CFI };

	if (mapping) {
		key.offset = mapping_frame_offset(mapping, address);
		key.kind = mapping->kind;
		key.is_return = !is_leaf && follows_call(mapping, key.offset);
	}
	key.module = mapping ? mapping->module : catalog_module(catalog, MODULE_UNKNOWN, NULL);
	return key.module ? catalog_frame(catalog, &key) : NULL;
}

static struct error *take_chain(struct stage *stage, struct event *event)
{
	struct chain_stage *chains = container_of(stage, struct chain_stage, stage);
	struct sample *sample = &event->sample;

	if (event->type != EVENT_SAMPLE || sample->snapshot)
		return stage_pass(stage, event);
	TRY_ALLOC(vector_extend(&chains->frames, sample->user_depth));
	for (uint32_t i = 0; i < sample->user_depth; i++) {
		chains->frames.items[i] =
			frame_at(chains->catalog, sample->space, sample->user_chain[i], i == 0);
		TRY_ALLOC(chains->frames.items[i]);
	}
	sample->has_stack = true;
	sample->stack = (struct stack){ .frames = chains->frames.items,
					.depth = sample->user_depth,
					.end = sample->user_chain_end };
	return stage_pass(stage, event);
}

static void free_chain_stage(struct stage *stage)
{
	struct chain_stage *chains = container_of(stage, struct chain_stage, stage);

	vector_deinit(&chains->frames);
	free(chains);
}

static struct error *add_chain_stage(struct pipeline *pipeline)
{
	struct chain_stage *chains = malloc(sizeof(*chains));

	TRY_ALLOC(chains);
	*chains = (struct chain_stage){
		.stage = { .take = take_chain, .free = free_chain_stage },
		.catalog = pipeline->catalog,
	};
	return pipeline_add_before_unwinding(pipeline, &chains->stage);
}

static void release_batch(struct batch *batch)
{
	opener_release(batch);
	batch_deinit(batch);
}

struct error *inspect_run(const struct inspect_options *options, struct catalog *catalog,
			  struct stage *sink)
{
	const struct pipeline_options stages = { .is_live = true,
						 .is_one_moment = true,
						 .max_stack = options->ptrace.max_depth,
						 .demangle = options->demangle,
						 .lines = options->source_lines ? LINES_AT_ONCE
										: LINES_NEVER,
						 .search.notes = options->ptrace.notes };
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	CLEANUP(release_batch) struct batch batch = { 0 };
	struct event header = { .type = EVENT_HEADER };

	TRY(pipeline_init(&pipeline, &stages, catalog, sink));
	TRY(add_chain_stage(&pipeline));
	TRY(ptrace_sample(&options->ptrace, &batch, &header.header));
	TRY(opener_open(&(struct opener){ pipeline.store, options->ptrace.notes }, &batch));
	TRY(stage_take(pipeline.head, &header));
	vector_for_each(entry, &batch.entries)
		TRY(stage_take(pipeline.head, entry->event));
	return stage_finish(pipeline.head);
}
